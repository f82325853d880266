#!/bin/sh
# SPDX-License-Identifier: MIT
# A saved option as its user meets it: the heater, the command, and a restart.
. selftests/tools/rig.sh

# start_heater VARIABLE=VALUE...
start_heater() {
	spawn env -u STATE_DIRECTORY -u XDG_STATE_HOME HOME="$tmp" "$@" heater 2>>"$tmp/log"
	server=$!
	emstar wait --timeout 30 heater/control
}

kill_heater() {
	kill -KILL "$server"
	finish "$server"
}

a_value_is_back_after_a_kill_with_no_set_up() {
	start_heater
	emstar set heater/target 25
	kill_heater
	start_heater
	expect 25 emstar get heater/target
}

a_full_disk_fails_the_command() {
	mkdir "$tmp/state"
	mount -t tmpfs -o size=4k state "$tmp/state"
	start_heater STATE_DIRECTORY="$tmp/state"
	emstar set heater/target 20
	run emstar set heater/target 25
	saved=$(cat "$tmp"/state/*)
	umount "$tmp/state"
	assert_status 1
	assert_contains 'No space left on device' "$err"
	assert_eq 20 "$saved"
	expect 20 emstar get heater/target
}

tap_main a_value_is_back_after_a_kill_with_no_set_up a_full_disk_fails_the_command
