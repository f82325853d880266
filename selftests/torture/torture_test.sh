#!/bin/sh
# SPDX-License-Identifier: MIT
# A short round of each part of the torture. It needs the debug kernel.

. selftests/tap.sh

torture() {
	run build/selftests/torture/torture 1 8 "$1"
	[ "$status" = 0 ] || fail "$out $err; to repeat it: make torture PARTS=$1 SEED=1"
	assert_contains ' operations, 0 failures' "$out"
}

each_fault_fails_cleanly() { torture faults; }
actors_keep_to_the_model() { torture model; }
abusers_harm_no_one() { torture abuse; }

tap_main each_fault_fails_cleanly actors_keep_to_the_model abusers_harm_no_one
