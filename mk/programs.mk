# SPDX-License-Identifier: MIT
# The command and the examples. They link with the shared library, so they see only its interface.

command_objects := $(call objects,$(sort $(wildcard tools/emstar/*.c)))

COMMAND := $(if $(command_objects),$(BUILD)/bin/emstar)
EXAMPLES := $(patsubst tools/examples/%.c,$(BUILD)/examples/%,$(wildcard tools/examples/*.c))

with_library := -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lemstar

$(BUILD)/bin/emstar: $(command_objects) $(LIB_SHARED)
	$(call announce,LD) $(link) -o $@ $(command_objects) $(with_library) -ljson-c -linih

$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/tools/examples/%.o $(LIB_SHARED)
	$(call announce,LD) $(link) -o $@ $< $(with_library) -lm
