#!/bin/sh
# SPDX-License-Identifier: MIT
# How the work on a crowd of events grows with the crowd, in instructions, which Valgrind counts.

. selftests/tap.sh


# instructions KIND COUNT: sets $count.
instructions() {
	run env EMSTAR_BACKEND=epoll valgrind --tool=cachegrind --cache-sim=no \
		--cachegrind-out-file="$tmp/counts" "$tmp/crowd" "$@"
	assert_status 0
	count=$(sed -n 's/^summary: //p' "$tmp/counts")
}

# grows_with_the_crowd KIND...
grows_with_the_crowd() {
	cc -D_GNU_SOURCE -I"lib/include" -I"kmod/include/uapi" -o "$tmp/crowd" \
		"${0%/*}/growth/crowd.c" "build/lib/libemstar.a" -luring -pthread
	for kind; do
		instructions "$kind" 400
		small=$count
		instructions "$kind" 4000
		echo "$kind: $small and $count instructions"
		[ "$count" -le $((15 * small)) ] || fail "the work on $kind grows faster than they do"
	done
}

events_of_one_fd() {
	grows_with_the_crowd fds
}

events_of_one_signal() {
	grows_with_the_crowd signals
}

timers_and_notifications() {
	grows_with_the_crowd timers notifications
}

flows_that_wait_for_one_fd() {
	grows_with_the_crowd flows
}

tasks_that_wait_for_one_fd() {
	grows_with_the_crowd tasks
}

tap_main events_of_one_fd events_of_one_signal timers_and_notifications flows_that_wait_for_one_fd \
	tasks_that_wait_for_one_fd
