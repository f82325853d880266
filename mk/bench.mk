# SPDX-License-Identifier: MIT
# The benchmark's programs, one for each folder. They and the peers are all linked dynamically.

BENCHES := $(addprefix $(BUILD)/bench/,bridge devices growth library memory priority recording shared)

bench_objects = $(call objects,$(sort $(wildcard tools/bench/*.c tools/bench/$(1)/*.c)))

$(call objects,$(wildcard tools/bench/library/*.c)): part_flags = $(call glib_flags,--cflags,glib-2.0)

$(call objects,tools/bench/shared/iceoryx.c): part_flags = \
	$(addprefix -isystem ,$(wildcard /usr/include/iceoryx/v*))

$(BUILD)/bench/bridge: $(call bench_objects,bridge)
$(BUILD)/bench/devices: $(call bench_objects,devices)
$(BUILD)/bench/devices: peers = -lfuse3 -lsystemd
$(BUILD)/bench/growth: $(call bench_objects,growth)
$(BUILD)/bench/library: $(call bench_objects,library)
$(BUILD)/bench/library: peers = -lev -luv -lsystemd $(call glib_flags,--libs,glib-2.0)
$(BUILD)/bench/memory: $(call bench_objects,memory)
$(BUILD)/bench/priority: $(call bench_objects,priority)
$(BUILD)/bench/recording: $(call bench_objects,recording)
$(BUILD)/bench/recording: peers = -lzstd -ljson-c -lm
$(BUILD)/bench/shared: $(call bench_objects,shared)
$(BUILD)/bench/shared: peers = -liceoryx_binding_c

$(BENCHES): $(LIB_SHARED)
	$(call announce,LD) $(link) -o $@ $(filter %.o,$^) -L$(BUILD)/lib \
		-Wl,-rpath,'$$ORIGIN/../lib' -lemstar $(peers)
