#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# Nodes, and the links between them.

. selftests/tap.sh

# A build with sanitizers has no simulator.
PATH=$PWD/build/bin:$PATH

# simulate OPTION... COMMAND...
simulate() {
	run emstar sim --virtual-time --seed 1 "$@"
	assert_status 0
}

the_sample_system_sees_a_link_cut_and_restored() {
	simulate --nodes a,b,c --link 'delay=100ms loss=2% rate=100kbit' sh -ec '
		lists() {
			sleep 10
			for node in a b c; do
				echo $node: $(emstar on $node emstar get neighbours/list | cut -d" " -f1)
			done
		}
		for node in a b c; do
			emstar on $node emstar run tools/examples/sample/sample.ini >/tmp/$node.log 2>&1 &
		done
		lists
		emstar call sim/control "cut a c"
		lists
		emstar call sim/control "restore a c"
		lists'
	assert_eq 'a: b c b: a c c: a b a: b b: a c c: b a: b c b: a c c: a b' "$(xargs <"$tmp/out")"
}

each_node_has_its_own_devices_name_and_state() {
	simulate --nodes rover,Base-1 sh -ec '
		for node in rover base-1; do
			emstar on $node sh -c "uname -n | emstar serve status who" &
			emstar on $node -- emstar wait who
			emstar on $node -- sh -c "echo $node >\$XDG_STATE_HOME/who"
		done
		for node in rover base-1; do
			emstar on $node sh -c "cat /dev/emstar/who \$XDG_STATE_HOME/who; ls /sys/class/net"
		done
		ls /dev/emstar /sys/class/net'
	assert_eq 'rover rover eth0 lo Base-1 base-1 eth0 lo /dev/emstar: sim /sys/class/net: lo' \
		"$(xargs <"$tmp/out")"
}

# measure LINK [SCRIPT]: sets $delay in ms, $lost of 1,000 datagrams, and $rate of TCP in kbit/s.
measure() {
	simulate --nodes a,b --link "$1" sh -ec "${2-}"'
		emstar on b selftests/tools/sim/probe.py &
		sleep 1
		emstar on a selftests/tools/sim/probe.py b'
	read -r delay lost rate <"$tmp/out"
}

# between LOW VALUE HIGH
between() {
	[ $(($1 <= $2 && $2 <= $3)) = 1 ] || fail "$2 is not from $1 to $3"
}

a_link_has_the_shape_that_was_asked_for() {
	measure ''
	assert_eq '0 0' "$delay $lost"
	measure 'delay=100ms loss=10%'
	assert_eq 100 "$delay"
	between 70 "$lost" 130
	measure ' Rate=100KBIT '
	between 85 "$rate" 100
}

# hear SCRIPT: prints when b hears what the script has a say, and what c's interface has received.
hear() {
	simulate --nodes a,b,c --link delay=10s bash -ec 'emstar on b python3 -uSc "if True:
			import socket, time
			(s := socket.socket(type=socket.SOCK_DGRAM)).bind((str(), 5000))
			while True: print(s.recv(9).decode(), int(time.monotonic()))" &
		say() { emstar on a bash -c "printf $1 >/dev/udp/b/5000"; sleep 1; }
		sleep 0.5; '"$1"'; sleep 60
		emstar on c cat /sys/class/net/eth0/statistics/rx_packets'
	xargs <"$tmp/out"
}

even_the_first_packet_takes_just_the_delay_and_only_its_own_link() {
	assert_eq 'one 11 two 12 0' "$(hear 'say one; say two')"
}

nothing_crosses_a_cut() {
	assert_eq 'after 13 0' "$(hear 'say before; emstar call sim/control cut; say during
		emstar call sim/control restore; say after')"
}

a_link_is_reshaped_as_it_runs() {
	measure 'delay=100ms loss=50% rate=100kbit' \
		'emstar call sim/control "shape b a delay=30ms loss=0 rate=unlimited"'
	assert_eq '30 0' "$delay $lost"
	between 1000 "$rate" 100000000
}

the_links_are_shown_and_commands_reach_the_right_ones() {
	simulate --nodes a,b,c --link 'delay=1.5ms' sh -ec 'echo cut c >/dev/emstar/sim/control
		emstar call sim/control "shape a rate=2mbit"
		emstar call sim/control "restore c b"
		emstar get sim/links'
	assert_eq 'a b up delay=1.5ms loss=0% rate=2mbit
a c cut delay=1.5ms loss=0% rate=2mbit
b c up delay=1.5ms loss=0% rate=unlimited' "$out"
}

a_wrong_command_changes_nothing() {
	simulate --nodes a,b sh -c 'for line in "cut a x" "cut a a" "shape delay=1s loss=200%"; do
			emstar call sim/control "$line"; done; emstar on x true; emstar get sim/links'
	for message in "no node 'x'; the nodes are: a b" 'two different nodes' 'from 0% to 100%'; do
		assert_contains "$message" "$err"
	done
	assert_eq 'a b up delay=0ms loss=0% rate=unlimited' "$out"
	run emstar on a true
	assert_status 1
	assert_contains "emstar sim --nodes" "$err"
}

a_seed_fixes_the_losses() {
	measure 'delay=10ms loss=20%'
	first=$out
	measure 'delay=10ms loss=20%'
	assert_eq "$first" "$out"
}

nodes_also_work_in_real_time_and_pass_on_the_status() {
	cd "$tmp"
	run emstar sim --nodes a,b emstar on b sh -c 'getent hosts a >file; exit 9'
	assert_status 9
	assert_eq '198.51.100.1 a' "$(xargs <file)"
}

tap_main the_sample_system_sees_a_link_cut_and_restored \
	each_node_has_its_own_devices_name_and_state a_link_has_the_shape_that_was_asked_for \
	even_the_first_packet_takes_just_the_delay_and_only_its_own_link nothing_crosses_a_cut \
	a_link_is_reshaped_as_it_runs the_links_are_shown_and_commands_reach_the_right_ones \
	a_wrong_command_changes_nothing a_seed_fixes_the_losses \
	nodes_also_work_in_real_time_and_pass_on_the_status
