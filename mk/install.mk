# SPDX-License-Identifier: MIT
# make install and make uninstall. tools/package/install knows the files.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MAN ?= 1

# Programs find the libraries from where they are, in build/ and once installed.
to_libdir := $(shell realpath -ms --relative-to='$(BINDIR)' -- '$(LIBDIR)')
rpath := $$ORIGIN/../lib$(if $(filter-out ../lib,$(to_libdir)),:$$ORIGIN/$(to_libdir))

# `emstar sim` looks there. Once it is installed, an upgrade keeps it in step with the command.
sim_dir := $(shell realpath -ms -- '$(BINDIR)/../libexec/emstar')
SIM ?= $(shell test -e '$(DESTDIR)$(sim_dir)/linux' && echo 1)
with_sim := $(filter-out 0,$(SIM))
examples_rpath := $$ORIGIN/$(shell realpath -ms --relative-to='$(sim_dir)/examples' -- '$(LIBDIR)')

installer = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' BINDIR='$(BINDIR)' LIBDIR='$(LIBDIR)' \
	INCLUDEDIR='$(INCLUDEDIR)' BUILD='$(BUILD)' VERSION=$(EMSTAR_VERSION) \
	URING=$(if $(without_uring),,1) GLIB=$(with_glib) MQTT=$(with_mqtt) \
	SIM=$(with_sim) SIM_DIR='$(sim_dir)' EXAMPLES='$(EXAMPLES)' \
	MAN=$(filter-out 0,$(MAN)) RPATH=$(with_rpath) tools/package/install

install: all $(if $(with_sim),sim)
	$(if $(V),,@)$(installer) install

uninstall:
	$(if $(V),,@)$(installer) uninstall

deb:
	@tools/package/deb $(EMSTAR_VERSION) '$(BUILD)/deb'

.PHONY: install uninstall deb
