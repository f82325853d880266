# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2154

# torture PART: a short round, as a test case.
torture() {
	run build/selftests/torture/torture 1 8 "$1"
	[ "$status" = 0 ] || fail "$out $err; to repeat it: make torture PARTS=$1 SEED=1"
	assert_contains ' operations, 0 failures' "$out"
}
