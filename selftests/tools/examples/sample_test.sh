#!/bin/sh
# SPDX-License-Identifier: MIT
# The sample system. The demo's case needs iproute2, which a --quick guest lacks.
. selftests/tap.sh

three_nodes_find_each_other_and_notice_a_stop() {
	run tools/examples/demo-nodes
	assert_status 0
	assert_contains 'c 198.51.100.3' "$out"
	assert_contains '1 near: b' "$out"
}

near() {
	[ "$(tail -n 1 "$tmp/near")" = "$1" ]
}

the_client_hears_of_a_silent_node_and_of_its_own_module_going() {
	export EMSTAR_ROOT="/dev/emstar/sample-$$/a"
	mkdir -p "$EMSTAR_ROOT" "$EMSTAR_ROOT/../b" "$EMSTAR_ROOT/../c"
	spawn nearby >"$tmp/near"
	spawn neighbours 127.255.255.255 a
	a=$!
	spawn env EMSTAR_ROOT="${EMSTAR_ROOT%a}c" neighbours 127.255.255.255 c
	spawn env EMSTAR_ROOT="${EMSTAR_ROOT%a}b" neighbours 127.255.255.255 b
	wait_until near '2 near: b c'
	kill -KILL $!
	wait_until near '1 near: c'
	kill -KILL "$a"
	wait_until near '0 near:'
}

neighbours_sends_nowhere_unless_told() {
	run neighbours
	assert_status 2
	assert_contains BROADCAST-ADDRESS "$err"
	run unshare --net sh -c 'ip link set lo up && exec neighbours 198.51.100.255 a'
	assert_status 1
	assert_contains 'cannot listen on 198.51.100.255' "$err"
}

the_sensor_is_a_module() {
	export EMSTAR_ROOT="/dev/emstar/sensor-$$"
	mkdir "$EMSTAR_ROOT"
	run sensor --help
	assert_status 0
	assert_contains --log-level "$out"
	run sensor folow
	assert_status 2
	assert_contains 'sensor follow' "$err"

	spawn sensor
	wait_until test -c "$EMSTAR_ROOT/imu/tilt"
	test -c "$EMSTAR_ROOT/sensor/loop"
	kill -TERM $!
	wait $!
}

tap_main three_nodes_find_each_other_and_notice_a_stop \
	the_client_hears_of_a_silent_node_and_of_its_own_module_going \
	neighbours_sends_nowhere_unless_told the_sensor_is_a_module
