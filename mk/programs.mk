# SPDX-License-Identifier: MIT
# The command and the examples. They link with the shared library, so they see only its interface.

command_folders := emstar emstar/* supervisor supervisor/config sim
command_objects := $(call objects,$(sort $(wildcard $(command_folders:%=tools/%/*.c))))
bridge_objects := $(call objects,$(sort $(wildcard tools/bridge/*.c)))

# $(call examples,SOURCE...)
examples = $(patsubst tools/examples/%.c,$(BUILD)/examples/%,$(1))

COMMAND := $(BUILD)/bin/emstar
BRIDGE := $(BUILD)/bin/emstar-bridge
MQTT_EXAMPLES := $(call examples,tools/examples/controller.c tools/examples/worker.c \
		 $(wildcard tools/examples/gateway/*.c))
EXAMPLES := $(filter-out $(MQTT_EXAMPLES),$(call examples,$(wildcard tools/examples/*.c)))

with_library := -L$(BUILD)/lib $(if $(with_rpath),-Xlinker -rpath='$(rpath)') -lemstar

$(COMMAND) $(BRIDGE) $(EXAMPLES) $(MQTT_EXAMPLES): $(call stamp,programs,$(with_library))

$(COMMAND): $(command_objects) $(CLI) $(LIB_SHARED)
	$(call announce,LD) $(link) -o $@ $(command_objects) $(CLI) $(with_library) $(CLI_LDLIBS) -linih

# It is a program of its own, so that the command needs neither libmosquitto nor OpenSSL.
$(BRIDGE): $(bridge_objects) $(CLI) $(MQTT_SHARED)
	$(call announce,LD) $(link) -o $@ $(bridge_objects) $(CLI) $(with_library) -lemstar-mqtt \
		$(CLI_LDLIBS)

# They are installed with the simulator.
$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/tools/examples/%.o $(LIB_SHARED)
	$(call announce,LD) $(link) -o $@ $< $(with_library) -lm \
		$(if $(with_rpath),-Xlinker -rpath='$(examples_rpath)')

$(MQTT_EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/tools/examples/%.o $(MQTT_SHARED)
	$(call announce,LD) $(link) -o $@ $< $(with_library) -lemstar-mqtt -lm

$(BUILD)/examples/gateway/%: private with_library += -Wl,-rpath,'$$ORIGIN/../../lib'
