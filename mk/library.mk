# SPDX-License-Identifier: MIT
# libemstar, shared and static, from the same objects.

LIB_SONAME := libemstar.so.1
LIB_SHARED := $(BUILD)/lib/libemstar.so
LIB_STATIC := $(BUILD)/lib/libemstar.a
LIB_LDLIBS := $(if $(without_uring),,-luring)

lib_layers := base schema dev loop service pattern module task
lib_sources := $(sort $(wildcard $(lib_layers:%=lib/%/*.[cS]) $(lib_layers:%=lib/%/*/*.c)))
lib_objects := $(call objects,$(filter-out $(if $(without_uring),%/uring.c),$(lib_sources)))
lib_stamp := $(call stamp,lib,$(lib_objects))

$(lib_objects): part_flags := -Ilib -fPIC -fvisibility=hidden -fno-semantic-interposition

# RPATH=0 is for packages, whose libraries are where the dynamic linker looks.
with_rpath := $(filter-out 0,$(or $(RPATH),1))
library_rpath := $(if $(with_rpath),-Xlinker -rpath='$$ORIGIN')

# For recipes, which have it among their prerequisites
version_script = -Wl,--version-script=$(filter %.map,$^)

# Calls within the library need not go through the PLT.
$(BUILD)/lib/$(LIB_SONAME): $(lib_objects) $(lib_stamp) lib/libemstar.map
	$(call announce,LD) $(link) -shared -Wl,-soname,$(LIB_SONAME) -Wl,-Bsymbolic-functions \
		$(version_script) -o $@ $(lib_objects) $(LIB_LDLIBS)

$(LIB_SHARED): $(BUILD)/lib/$(LIB_SONAME)
	$(call announce,LN) ln -sf $(<F) $@

$(LIB_STATIC): $(lib_objects) $(lib_stamp)
	$(call announce,AR) rm -f $@ && $(AR) rcs $@ $(lib_objects)
