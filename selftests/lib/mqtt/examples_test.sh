#!/bin/sh
# SPDX-License-Identifier: MIT
# The controller and the worker, the manual's command for a task, and what is linked with what.

. selftests/tap.sh
. selftests/lib/mqtt/broker.sh

examples=build/asan/examples

# start_worker NAME: returns once it has joined the pool. $worker is its pid.
start_worker() {
	spawn $examples/worker "$address" 2>"$tmp/$1"
	worker=$!
	wait_until grep -q stands "$tmp/$1"
}

mosquitto_rr_starts_a_task() {
	start_broker open
	start_worker a
	assert_eq 111 "$(from_manual emstar-task/demo/collatz)"
	assert_eq 'errno:EINVAL give a number from 1 to 1000000000' \
		"$(mqtt rr -t emstar-task/demo/collatz -e back -m soup -F '%P %p')"
	assert_eq 'errno:ENOSYS outcome:refused' "$(mqtt rr -t emstar-task/demo/system -e back -n -F %P)"
	kill "$worker"
	wait "$worker"
}

the_controller_prints_each_task_once() {
	start_broker open
	for name in a b c d; do
		start_worker $name
	done
	# It cannot run far ahead of a reader that is not reading.
	mkfifo "$tmp/pipe"
	spawn sh -c "exec $examples/controller $address 10000 >$tmp/pipe 2>$tmp/log"
	controller=$!
	exec 7<"$tmp/pipe"
	read -r first <&7
	kill -KILL "$worker"
	stop_broker KILL
	start_broker open
	{ echo "$first" && cat <&7; } | sort -n >"$tmp/lines"
	wait $controller
	assert_eq "$(seq 10000 | cksum)" "$(cut -d ' ' -f 1 "$tmp/lines" | cksum)"
	assert_eq '6171 takes 261 steps' "$(sort -nk 3 "$tmp/lines" | tail -n 1)"
	assert_eq 0 "$(grep -c failed "$tmp/lines")"
	assert_contains 'lost the broker' "$(cat "$tmp/log")"
}

only_the_bridge_needs_mosquitto() {
	assert_contains libmosquitto "$(ldd build/lib/libemstar-mqtt.so)"
	for file in build/lib/libemstar.so build/bin/emstar; do
		run ldd $file
		assert_contains liburing "$out"
		assert_eq 0 "$(echo "$out" | grep -cE 'mosquitto|crypto')"
	done
}

tap_main mosquitto_rr_starts_a_task the_controller_prints_each_task_once \
	only_the_bridge_needs_mosquitto
