#!/bin/sh
# SPDX-License-Identifier: MIT
# The rover, with the changes to its IMU that docs/rover.md suggests.
. selftests/tap.sh

export PYTHONPATH=lib/python PYTHONDONTWRITEBYTECODE=1

# start SED-SCRIPT: the rover, with an IMU that is built from a changed header.
start() {
	export EMSTAR_ROOT="/dev/emstar/rover-$$-${tmp##*/}"
	mkdir "$EMSTAR_ROOT"
	cp tools/examples/rover/imu.c "$tmp"
	sed "$1" tools/examples/rover/rover.h >"$tmp/rover.h"
	"${CC:-cc}" -Ilib/include "$tmp/imu.c" -Lbuild/lib -Wl,-rpath,"$PWD/build/lib" -lemstar \
		-o "$tmp/imu"
	spawn motor
	spawn "$tmp/imu"
	emstar wait motor/drive imu/samples
}

has_turned_left() {
	emstar get planner/state | grep -qxE 'heading=(19|20)[.0-9]* on_course=true'
}

the_planner_steers_by_an_imu_with_a_new_field() {
	start 's/float ax, ay, az;/double heat; &/; s/EMSTAR_FIELD(ax,/EMSTAR_FIELD(heat), &/'
	assert_contains 'heat=0 ax=' "$(emstar get imu/samples)"
	spawn tools/examples/rover/planner.py
	emstar wait planner/state
	emstar set planner/goal 20
	emstar set planner/speed 1
	wait_until has_turned_left
}

is_off_course() {
	[ "$(emstar get planner/state)" = 'heading=0 on_course=false' ]
}

the_planner_is_refused_by_an_imu_with_another_unit() {
	start 's|yaw_rate, "rad/s"|yaw_rate, "deg/s"|'
	spawn tools/examples/rover/planner.py
	assert_contains "'yaw_rate' has the unit 'deg/s' in the server and 'rad/s' in the client" \
		"$(emstar watch --count 1 planner/log)"
	wait_until is_off_course
}

is_at_rest() {
	[ "$(emstar get motor/state)" = 'speed=0 turn=0 limited=false' ]
}

the_motor_stops_when_nobody_drives() {
	start ''
	assert_eq 'speed=-2 turn=0.5 limited=true' "$(emstar call motor/drive speed=-9 turn=0.5)"
	wait_until is_at_rest
}

tap_main the_planner_steers_by_an_imu_with_a_new_field \
	the_planner_is_refused_by_an_imu_with_another_unit the_motor_stops_when_nobody_drives
