#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# Virtual time, and seeds.

. selftests/tap.sh

# A build with sanitizers has no simulator.
PATH=$PWD/build/bin:$PATH

# This would outlast the test's time limit.
the_clock_jumps() {
	run emstar sim --virtual-time sh -c 'a=$(date +%s); sleep 86400; echo $(($(date +%s) - a))'
	case $out in 86400 | 86401) ;; *) fail "a day took $out s: $err" ;; esac
}

timeouts_and_ages_follow_it() {
	run emstar sim --virtual-time sh -c 'thermostat 2>/dev/null & emstar wait --timeout 1h nothing
		echo $?; cut -d. -f1 /proc/uptime; emstar get thermostat/heater'
	assert_eq '1 3600 off: no temperature, the target is 18' "$(xargs <"$tmp/out")"
}

# seeded OPTION...: C and Python modules, which print times and random numbers.
seeded() {
	emstar sim --virtual-time "$@" sh -ec 'thermometer & thermostat &
		emstar wait thermo/temp thermostat/set
		emstar watch --json thermostat/heater &
		selftests/tools/sim/noisy.py 1 &
		selftests/tools/sim/noisy.py 2
		od -An -N8 -tx1 /dev/urandom; date +%s.%N; mktemp -u; bash -c "echo \$RANDOM \$\$"
		emstar ls'
}

ten_runs_with_one_seed_print_the_same_bytes() {
	seeded --seed 7 >"$tmp/first" 2>&1
	[ "$(grep -c '^python' "$tmp/first")" = 20 ] || fail "$(cat "$tmp/first")"
	grep -q 'the room is at' "$tmp/first"
	# Three at a time, with a slow reader and another PATH, so that all around them differs.
	for round in 1 2 3; do
		seeded --seed 7 >"$tmp/$round.a" 2>&1 &
		seeded --seed 7 2>&1 | { sleep 1 && cat; } >"$tmp/$round.b" &
		echo unread | (PATH=/nowhere:$PATH && seeded --seed 7) >"$tmp/$round.c" 2>&1
		wait
	done
	for other in "$tmp"/?.?; do
		diff "$tmp/first" "$other"
	done
}

random_with() {
	emstar sim "$@" od -An -N16 -tx1 /dev/urandom
}

other_seeds_and_no_seed_give_other_numbers() {
	assert_eq "$(random_with --seed 1)" "$(random_with --seed 1)"
	[ "$(random_with --seed 1)" != "$(random_with --seed 2)" ]
	[ "$(random_with --virtual-time)" != "$(random_with --virtual-time)" ]
}

the_date_is_todays_unless_a_seed_fixes_it() {
	assert_eq 2030-01-01T00:00:00 "$(emstar sim --virtual-time --seed 0 date -u +%FT%T)"
	for options in --virtual-time '--seed 1'; do
		before=$(date +%s)
		# shellcheck disable=SC2086
		inside=$(emstar sim $options date +%s)
		[ $((before <= inside && inside <= $(date +%s))) = 1 ] ||
			fail "$options: it is $before, not $inside"
	done
}

slow_input_does_not_change_a_seeded_run() {
	script='thermometer & while read -r line; do date +"$line %s.%N"; done'
	assert_eq "$(seq 2 | emstar sim --virtual-time --seed 1 sh -c "$script")" \
		"$({ echo 1 && sleep 1 && echo 2; } | emstar sim --virtual-time --seed 1 sh -c "$script")"
}

a_process_that_spins_is_named_and_can_be_ended() {
	cp /bin/sh "$tmp/spinner"
	spawn emstar sim --virtual-time sh -c 'thermometer & "$0" -c "while :; do :; done" & sleep 1' \
		"$tmp/spinner" 2>"$tmp/err"
	wait_until grep -q 'virtual clock has stood still.* spinner\[[0-9]*\] keeps running' "$tmp/err"
	kill -TERM $!
	status=0
	wait $! || status=$?
	assert_eq 143 $status
}

the_manuals_tests_pass() {
	for test in tools/examples/thermostat/tests/*; do
		assert_eq passed "$("$test" | tail -n 1)"
	done
}

so_is_one_that_sleeps_for_no_time() {
	spawn emstar sim --virtual-time python3 -Sc 'import time
while True: time.sleep(0)' 2>"$tmp/err"
	wait_until grep -q 'python3\[[0-9]*\] keeps running' "$tmp/err"
}

tap_main the_manuals_tests_pass the_clock_jumps timeouts_and_ages_follow_it \
	ten_runs_with_one_seed_print_the_same_bytes \
	other_seeds_and_no_seed_give_other_numbers the_date_is_todays_unless_a_seed_fixes_it \
	slow_input_does_not_change_a_seeded_run a_process_that_spins_is_named_and_can_be_ended \
	so_is_one_that_sleeps_for_no_time
