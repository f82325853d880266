#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# How a simulation ends when its kernel fails or it is killed, and when there is no simulator.

. selftests/tap.sh

# A build with sanitizers has no simulator.
PATH=$PWD/build/bin:$PATH

unset MAKEFLAGS MFLAGS MAKELEVEL
faulty=build/faulty-sim

# commit FAULT: in a stand-in for the module.
commit() {
	mkdir -p $faulty
	cp -au selftests/tools/vm/faulty/* $faulty
	make -s -C "$(tools/vm/cache sim)/build" ARCH=um M="$PWD/$faulty" modules
	run emstar sim --root sh -ec 'umount /dev/emstar; rmmod emstar; insmod $0/emstar.ko
		echo before; echo $1 >/sys/module/emstar/parameters/fault' $faulty "$1"
	assert_status 125
	assert_eq before "$out"
	assert_contains 'Call Trace' "$err"
}

a_warning_is_a_failure_with_the_log() {
	commit warning
	assert_contains "kernel failed: WARNING:" "$(tail -n 1 "$tmp/err")"
	assert_contains commit_fault "$err"
}

so_is_a_panic() {
	commit oops
	assert_contains 'kernel failed: Kernel panic' "$(tail -n 1 "$tmp/err")"
}

a_lack_of_memory_is_named() {
	run emstar sim --memory 64M python3 -c 'b"x" * (40 << 20), b"y" * (40 << 20)'
	assert_status 137
	assert_contains 'killed python3; give it more with --memory' "$err"
	run prlimit --fsize=100000000 emstar sim true
	assert_status 125
	assert_contains 'lower --memory' "$err"
}

what_the_command_leaves_running_is_ended() {
	cd "$tmp"
	emstar sim sh -c '(trap "echo asked >asked; exit" TERM; : >one; sleep 1000) &
		(trap "" TERM; : >two; sleep 1000) &
		until [ -e one ] && [ -e two ]; do sleep 0.01; done'
	assert_eq asked "$(cat asked)"
}

even_if_it_spins() {
	spawn emstar sim --virtual-time sh -c '(trap "while :; do :; done" TERM; sleep 9 & wait) & sleep 1'
	run emstar sim sh -c 'while :; do :; done & exit 3'
	assert_status 3
	assert_contains 'still busy after 5 s' "$err"
	wait $!
}

# Starts a simulation with its own places for files, and notes its processes.
start_busy() {
	mkdir -p "$tmp/places/home" "$tmp/places/tmp" "$tmp/places/work"
	cd "$tmp/places/work"
	spawn env HOME="$tmp/places/home" TMPDIR="$tmp/places/tmp" emstar sim "$@" sh -ec 'thermometer &
		mktemp; sleep 1000 & echo up; while :; do :; done' >"$tmp/up" 2>"$tmp/err"
	launcher=$!
	wait_until grep -qx up "$tmp/up"
	kernel=$(pgrep -P $launcher)
	processes="$kernel $(pgrep -P "$kernel" | xargs)"
	[ "$(echo "$processes" | wc -w)" -ge 5 ]
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

assert_nothing_is_left() {
	for pid in $processes; do
		wait_until is_gone "$pid"
	done
	assert_eq '' "$(find "$tmp/places" -mindepth 2)"
}

nothing_is_left_when_it_is_killed() {
	start_busy --nodes a,b
	# It has no file that anyone would have to remove.
	assert_eq '' "$(find "/proc/$kernel/fd" -lname '/dev/shm/*' -o -lname '*/.uml/*')"
	kill -KILL $launcher
	assert_nothing_is_left
}

nor_when_its_kernel_is() {
	start_busy
	kill -KILL "$kernel"
	status=0
	wait $launcher || status=$?
	assert_eq 125 $status
	assert_contains 'kernel failed: Killed' "$(cat "$tmp/err")"
	assert_nothing_is_left
}

a_missing_simulator_is_explained() {
	mkdir "$tmp/bin"
	cp build/bin/emstar "$tmp/bin"
	run env LD_LIBRARY_PATH=build/lib "$tmp/bin/emstar" sim true
	assert_status 125
	assert_contains 'install the package emstar-sim' "$err"
}

one_inside_another_is_refused() {
	run emstar sim emstar sim true
	assert_status 125
	assert_contains 'a simulation already' "$err"
}

a_checkout_builds_what_is_missing() {
	mkdir -p "$tmp/bin" "$tmp/libexec/emstar"
	cp build/bin/emstar "$tmp/bin"
	ln -s "$PWD/build/libexec/emstar/init" "$tmp/libexec/emstar"
	printf '#!/bin/sh\necho building; cat; ln -s "%s"/linux "%s"/emstar.ko "$1"\n' \
		"$PWD/build/libexec/emstar" "$PWD/build/libexec/emstar" >"$tmp/libexec/emstar/build"
	chmod +x "$tmp/libexec/emstar/build"
	export LD_LIBRARY_PATH=build/lib
	echo input >"$tmp/input"
	run "$tmp/bin/emstar" sim cat <"$tmp/input"
	assert_eq '0 input building' "$status $out $err"
	run "$tmp/bin/emstar" sim cat <"$tmp/input"
	assert_eq '0 input ' "$status $out $err"
}

tap_main a_warning_is_a_failure_with_the_log so_is_a_panic a_lack_of_memory_is_named \
	what_the_command_leaves_running_is_ended even_if_it_spins nothing_is_left_when_it_is_killed \
	nor_when_its_kernel_is a_missing_simulator_is_explained one_inside_another_is_refused \
	a_checkout_builds_what_is_missing
