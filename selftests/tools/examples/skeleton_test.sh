#!/bin/sh
# SPDX-License-Identifier: MIT

. selftests/tap.sh

device=/dev/emstar/skeleton/status

the_skeleton_works_takes_a_write_and_stops_cleanly() {
	spawn skeleton
	pid=$!
	wait_until grep -q 'ticks: [1-9]' $device
	echo reset >$device
	if echo other >$device; then
		fail "a bad write was accepted"
	fi
	kill -TERM $pid
	wait $pid
	[ ! -e $device ] || fail "the device is still there"
	rmdir "${device%/*}"
}

the_skeleton_has_a_help_and_a_version() {
	run skeleton --help
	assert_status 0
	assert_contains "usage: skeleton" "$out"
	assert_contains "--log-level" "$out"
	run skeleton --version
	assert_status 0
	assert_eq "skeleton 1.0" "$out"
	run skeleton --bogus
	assert_status 2
	assert_contains "--bogus" "$err"
	rmdir "${device%/*}"
}

tap_main the_skeleton_works_takes_a_write_and_stops_cleanly the_skeleton_has_a_help_and_a_version
