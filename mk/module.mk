# SPDX-License-Identifier: MIT
# emstar.ko. Before Linux 6.13, kbuild writes beside the sources, so it is given a tree of links.

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_BUILD ?= build/kmod/host
MODULE_GOALS ?= modules

modules:
	$(if $(word 2,$(CURDIR)),$(error kbuild cannot work in a path with spaces: $(CURDIR)))
	@test -e '$(KDIR)/Makefile' || { \
		echo "$(KDIR) has no kernel headers: install them, or set KDIR" >&2; exit 1; }
	@mkdir -p $(MODULE_BUILD)
	@find $(MODULE_BUILD) -xtype l -delete
	@cp -Rsf '$(CURDIR)/Kbuild' '$(CURDIR)/kmod' $(MODULE_BUILD)
	@$(MAKE) -C '$(KDIR)' M='$(abspath $(MODULE_BUILD))' $(MODULE_GOALS)

.PHONY: modules
