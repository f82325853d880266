#!/bin/sh
# SPDX-License-Identifier: MIT
# The demo and the examples.
. selftests/tap.sh

use_own_root() {
	EMSTAR_ROOT=/dev/emstar/demo-$$-${tmp##*/}
	export EMSTAR_ROOT
	mkdir "$EMSTAR_ROOT"
}

demo_shows_each_step_and_leaves_nothing() {
	use_own_root
	run tools/examples/demo
	assert_status 0
	assert_contains 'the target was 18 and is now 25' "$out"
	assert_contains 'on: the room is at' "$out"
	assert_contains 'off: no temperature, the target is 15' "$out"
	assert_contains 'thermo/temp: the device has ended' "$out"
	assert_contains 'thermo/temp -> thermostat -> thermo/temp' "$out"
	assert_eq '' "$(find "$EMSTAR_ROOT" -type c)"
}

demo_fails_when_a_step_does() {
	use_own_root
	printf '#!/bin/sh\nexit 3\n' >"$tmp/emstar"
	chmod +x "$tmp/emstar"
	PATH=$tmp:$PATH
	run tools/examples/demo
	assert_status 1
	assert_contains 'this step failed: emstar wait' "$err"
	assert_eq '' "$(find "$EMSTAR_ROOT" -type c)"
}

thermostat_keeps_its_target_after_a_bad_one() {
	use_own_root
	spawn thermostat
	emstar wait --timeout 60 thermostat/set
	printf ' 21.5 \r\n' | emstar call thermostat/set
	for bad in warm 20x nan 4.9 30.1 ''; do
		run emstar call thermostat/set "$bad"
		assert_status 1
	done
	assert_eq 'off: no temperature, the target is 21.5' "$(cat "$EMSTAR_ROOT/thermostat/heater")"
}

second_thermometer_says_why_it_cannot_start() {
	use_own_root
	spawn thermometer
	emstar wait --timeout 60 thermo/temp
	run thermometer
	assert_status 1
	assert_contains 'cannot create thermo/temp' "$err"
}

sensor_can_be_followed() {
	use_own_root
	spawn sensor follow >"$tmp/samples"
	spawn sensor
	wait_until grep -q '^[0-9]*: pitch .*, roll ' "$tmp/samples"
}

tap_main demo_shows_each_step_and_leaves_nothing demo_fails_when_a_step_does \
	thermostat_keeps_its_target_after_a_bad_one second_thermometer_says_why_it_cannot_start \
	sensor_can_be_followed
