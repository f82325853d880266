# SPDX-License-Identifier: MIT
# libemstar-glib, shared and static. GLIB=0 leaves it and its tests out.

GLIB ?= 1
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
with_glib := $(filter-out 0,$(GLIB))

GLIB_SONAME := libemstar-glib.so.1
GLIB_SHARED := $(BUILD)/lib/libemstar-glib.so
GLIB_STATIC := $(BUILD)/lib/libemstar-glib.a

# $(call glib_flags,OPTION,PACKAGE), for recipes. GLib's headers are not ours to warn about.
glib_flags = $(patsubst -I%,-isystem %,$(or $(shell $(PKG_CONFIG) $(1) $(2)), \
	$(error $(PKG_CONFIG) finds no $(2): install libglib2.0-dev, or build with GLIB=0)))

glib_objects := $(call objects,$(sort $(wildcard lib/glib/*.c)))

# With no -Ilib, and against the shared libemstar, so that it sees only the public interface.
$(glib_objects): part_flags = -fPIC -fvisibility=hidden $(call glib_flags,--cflags,glib-2.0)

$(BUILD)/lib/$(GLIB_SONAME): $(glib_objects) $(LIB_SHARED) lib/glib/libemstar-glib.map
	$(call announce,LD) $(link) -shared -Wl,-soname,$(GLIB_SONAME) $(library_rpath) \
		$(version_script) -o $@ $(glib_objects) -L$(@D) -lemstar $(call glib_flags,--libs,glib-2.0)

$(GLIB_SHARED): $(BUILD)/lib/$(GLIB_SONAME)
	$(call announce,LN) ln -sf $(<F) $@

$(GLIB_STATIC): $(glib_objects)
	$(call announce,AR) rm -f $@ && $(AR) rcs $@ $^
