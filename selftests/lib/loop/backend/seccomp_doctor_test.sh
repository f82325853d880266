#!/bin/sh
# SPDX-License-Identifier: MIT
# What `emstar doctor` says of io_uring under a seccomp filter. That check needs no module.

. selftests/tap.sh

emstar=build/bin/emstar

# doctor CALL ERRNO|kill: sets $finding to the line on io_uring.
doctor() {
	[ -e "$tmp/forbid" ] || cc -o "$tmp/forbid" "${0%/*}/seccomp/forbid.c"
	run "$tmp/forbid" "$1" "$2" "$emstar" doctor
	finding=$(grep ' io_uring: ' "$tmp/out") || fail "no finding, and status $status: $out $err"
}

each_system_call_is_needed() {
	doctor none 1
	assert_eq 'ok    io_uring: allowed' "$finding"
	for call in enter register setup; do
		doctor $call 1
		assert_contains 'note  io_uring: forbidden (Operation not permitted)' "$finding"
		assert_contains io_uring_$call "$out"
	done
}

a_filter_that_kills_does_not_end_the_command() {
	for call in setup enter register; do
		doctor $call kill
		assert_contains 'note  io_uring: forbidden (Bad system call)' "$finding"
	done
}

the_variable_is_read_as_the_library_reads_it() {
	export EMSTAR_BACKEND=' IO_uring'
	doctor setup 1
	assert_contains 'fail  io_uring: forbidden' "$finding"
}

tap_main each_system_call_is_needed a_filter_that_kills_does_not_end_the_command \
	the_variable_is_read_as_the_library_reads_it
