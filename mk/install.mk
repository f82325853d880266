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

installer = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' BINDIR='$(BINDIR)' LIBDIR='$(LIBDIR)' \
	INCLUDEDIR='$(INCLUDEDIR)' BUILD='$(BUILD)' VERSION=$(EMSTAR_VERSION) \
	URING=$(if $(without_uring),,1) GLIB=$(with_glib) MQTT=$(with_mqtt) \
	MAN=$(filter-out 0,$(MAN)) RPATH=$(with_rpath) tools/package/install

install: all
	$(if $(V),,@)$(installer) install

uninstall:
	$(if $(V),,@)$(installer) uninstall

deb:
	@tools/package/deb $(EMSTAR_VERSION) '$(BUILD)/deb'

.PHONY: install uninstall deb
