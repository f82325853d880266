#!/bin/sh
# SPDX-License-Identifier: MIT
. selftests/tap.sh

example=build/examples/responsiveness

cutting_work_into_tasks_shortens_the_delays() {
	for backend in epoll io_uring; do
		run env EMSTAR_BACKEND=$backend $example
		assert_status 0
		assert_eq "27 18 9 0 0
2 3 4 0 0" "$out"
	done
}

# How late a real tick is depends on the machine, but it is never early.
it_runs_on_the_real_clock_too() {
	run $example --real
	assert_status 0
	assert_eq 2 "$(echo "$out" | grep -cE '^([0-9][0-9.e+-]* ?){5}$')"
}

tap_main cutting_work_into_tasks_shortens_the_delays it_runs_on_the_real_clock_too
