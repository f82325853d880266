#!/bin/sh
# SPDX-License-Identifier: MIT
# tools/vm/run, in a checkout of its own whose module is faulty/. Runs on the host.

. selftests/tap.sh

checkout=$PWD/build/faulty
mkdir -p "$checkout/tools"
cp -a Makefile mk selftests/tools/vm/faulty/* "$checkout"
cp -a tools/vm tools/sim "$checkout/tools"
# It has no sources but the module's.
: >"$checkout/mk/programs.mk"
: >"$checkout/mk/sim.mk"
mkdir -p "$checkout/lib/glib"
for map in lib/libemstar.map lib/glib/libemstar-glib.map; do
	echo '{ local: *; };' >"$checkout/$map"
done
export MQTT=0

# shellcheck disable=SC2016
commit='for fault; do echo $fault >/sys/module/emstar/parameters/fault; done'

vm() {
	run "$checkout/tools/vm/run" "$@"
}

# small_vm KERNEL KERNEL-OPTIONS ARGUMENT...: less memory makes the boot faster.
small_vm() {
	kernel=$1 options="mem=512M mitigations=off norandmaps $2"
	shift 2
	vm --quick --kernel "$kernel" --append "$options" "$@"
}

assert_refused() {
	assert_status 125
	assert_contains "$1" "$(tail -n 1 "$tmp/err")"
}

passes_on_arguments_streams_and_status() {
	printf 'one\r\n\0two' >"$tmp/in"
	# shellcheck disable=SC2016
	set -- 'a  b' "it's" '"q"' '$HOME `id` \ *' '' 'two
lines'
	# shellcheck disable=SC2016
	vm --quick -- sh -c 'printf "<%s>" "$PWD" "$@"; cat; echo aside >/dev/stderr; exit 7' \
		sh "$@" <"$tmp/in"
	assert_status 7
	{ printf '<%s>' "$checkout" "$@" && cat "$tmp/in"; } | cmp - "$tmp/out"
	assert_eq aside "$(tail -n 1 "$tmp/err")"
}

ends_what_the_command_left_running() {
	small_vm 6.12 '' -- sh -c 'cd /dev/emstar; sleep 1000 & seq 100000'
	assert_status 0
	seq 100000 | cmp - "$tmp/out"
}

fails_on_a_warning() {
	small_vm 6.12 '' -- sh -c "$commit" sh warning
	assert_refused 'WARNING:'
}

fails_on_an_oops() {
	small_vm 6.12 '' -- sh -c "$commit" sh oops
	assert_refused 'BUG: kernel NULL pointer dereference'
}

fails_on_a_hung_command() {
	small_vm 6.12 '' --timeout 1 -- sleep 1000
	assert_refused 'hang: the command did not end within 1 s'
}

fails_on_a_hung_kernel() {
	small_vm 6.12 'nowatchdog rcupdate.rcu_cpu_stall_suppress=1' --timeout 5 -- \
		sh -c "$commit" sh lockup
	assert_refused 'hang: the machine stopped answering'
}

fails_if_the_module_stays() {
	small_vm 6.12 '' -- sh -c "$commit" sh reference
	assert_refused 'the module will not unload'
}

fails_if_the_machine_does_not_boot() {
	small_vm 6.12 rdinit=/nowhere -- true
	assert_refused 'Kernel panic'
}

fails_on_a_kunit_failure() {
	small_vm debug '' -- true
	assert_refused 'a KUnit test failed'
}

fails_on_a_kasan_report() {
	small_vm debug kunit.enable=0 -- sh -c "$commit" sh use-after-free
	assert_refused 'BUG: KASAN'
}

fails_on_a_lockdep_report() {
	small_vm debug kunit.enable=0 -- sh -c "$commit" sh lock-order
	assert_refused 'circular locking'
}

fails_on_a_leak() {
	small_vm debug 'kunit.enable=0 kmemleak=on' -- sh -c "$commit" sh leak
	assert_refused 'new suspected memory leaks'
}

refuses_bad_arguments() {
	vm --kernel 2.6 -- true
	assert_refused "no kernel '2.6'"
	vm --timeout soon
	assert_status 2
	vm --quik
	assert_status 2
	assert_contains "unknown option '--quik'" "$err"
}

tap_main passes_on_arguments_streams_and_status ends_what_the_command_left_running \
	fails_on_a_warning fails_on_an_oops fails_on_a_hung_command fails_on_a_hung_kernel \
	fails_if_the_module_stays fails_if_the_machine_does_not_boot fails_on_a_kunit_failure \
	fails_on_a_kasan_report fails_on_a_lockdep_report fails_on_a_leak refuses_bad_arguments
