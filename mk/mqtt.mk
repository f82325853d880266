# SPDX-License-Identifier: MIT
# libemstar-mqtt, shared and static. MQTT=0 leaves it out, with the programs and tests that use it.

MQTT ?= 1
with_mqtt := $(filter-out 0,$(MQTT))

MQTT_SONAME := libemstar-mqtt.so.1
MQTT_SHARED := $(BUILD)/lib/libemstar-mqtt.so
MQTT_STATIC := $(BUILD)/lib/libemstar-mqtt.a
MQTT_LDLIBS := -lmosquitto -lcrypto

mqtt_objects := $(call objects,$(sort $(wildcard lib/mqtt/*.c)))

# The shared libemstar hides these helpers. They have no state, so a second copy does no harm.
mqtt_borrowed := $(call objects,lib/base/opts.c lib/base/thread.c lib/loop/kind.c)

$(mqtt_objects): part_flags := -Ilib -fPIC -fvisibility=hidden

# A thread that is looking up a name may outlast its connection, so the code must stay loaded.
$(BUILD)/lib/$(MQTT_SONAME): $(mqtt_objects) $(mqtt_borrowed) $(LIB_SHARED) \
			     lib/mqtt/libemstar-mqtt.map
	$(call announce,LD) $(link) -shared -Wl,-soname,$(MQTT_SONAME) $(library_rpath) \
		$(version_script) -Wl,-z,nodelete -o $@ $(filter %.o,$^) -L$(@D) -lemstar $(MQTT_LDLIBS)

$(MQTT_SHARED): $(BUILD)/lib/$(MQTT_SONAME)
	$(call announce,LN) ln -sf $(<F) $@

$(MQTT_STATIC): $(mqtt_objects)
	$(call announce,AR) rm -f $@ && $(AR) rcs $@ $^
