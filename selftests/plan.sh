# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Which programs each stage of selftests/run-all runs. $full is set for `make test-all`.
# A stage takes whole folders, so a new test needs no entry here unless it is an exception.

# The exceptions are lists of patterns, for what follows selftests/ in a program's name.

# These take minutes when emulated, and use nothing in which the stock kernels differ. The host
# runs them without sanitizers too, since some of their cases exist only then.
kernel_independent=(lib/task_mixed_test lib/task_process_test)

# The simulator has no 32-bit programs, perf events, suspending, wait channels or systemd.
not_simulated=(kmod/{compat,hot_path,suspend,uring}_test tools/systemd_test.sh)

# Of the tests of the command, those that are about a real kernel or machine.
machine_dependent=(tools/{systemd,demo}_test.sh)

# These run with no other program beside them.
alone=(
	# They freeze, trace or measure the whole machine, or share the names of cgroups.
	kmod/{cgroup,stuck,suspend,trace}_test lib/dev/event_memory_test
	# It changes a setting of the kernel.
	tools/doctor_test.sh
	# They take a CPU with a real-time priority.
	kmod/real_time_test lib/dev/brief_stream_test
	# Its races need both CPUs.
	kmod/storm_test
)

# These start first, in this order, so that no stage ends by waiting for one long program.
longest=(
	lib/task_elsewhere_test.sh mqtt/connection_test fuzz/fuzz_test.sh system/growth_test.sh
	lib/task_{mixed,process}_test supervisor/{restart,report,load}_test docs/code_test.py
	lib/growth_test.sh mqtt/pool_test 'sim/*'
	'bridge/*' tools/{run,sample}_test.sh tools/languages_test.py docs/vm/session_test.py
	"${machine_dependent[@]}"
	lib/dev/{event_restart,event_link,option_save}_test lib/file_test kmod/{restart,cycle}_test
)

# scripts FOLDER...
scripts() {
	local folder script

	for folder; do
		for script in selftests/"$folder"/*_test.{sh,py}; do
			echo "$script"
		done
	done
}

# tests BUILD FOLDER...: both the programs and the scripts.
tests() {
	programs "$@"
	scripts "${@:2}"
}

# matches PROGRAM PATTERN...
matches() {
	local pattern

	for pattern in "${@:2}"; do
		# shellcheck disable=SC2053
		[[ ${1#*selftests/} != $pattern ]] || return 0
	done
	return 1
}

# only PATTERN..., except PATTERN...: filters for a list of programs.
only() {
	local program

	while read -r program; do
		! matches "$program" "$@" || echo "$program"
	done
}

except() {
	local program

	while read -r program; do
		matches "$program" "$@" || echo "$program"
	done
}

# plan STAGE: its programs, in the order for selftests/run, with --alone before those that need it.
plan() {
	local all pattern lone=("${alone[@]}")

	# There each program has a kernel of its own.
	[[ $1 != sim ]] || lone=()
	all=$("plan_$1")
	{
		for pattern in "${longest[@]}"; do
			only "$pattern" <<<"$all"
		done
		except "${longest[@]}" <<<"$all"
	} | except "${lone[@]}" | awk '!seen[$0]++'
	only "${lone[@]}" <<<"$all" | sed '1i --alone'
}

plan_host() {
	tests build/asan lib system supervisor
	programs build lib | only "${kernel_independent[@]}"
	scripts abi docs fuzz sim
	echo selftests/tools/usage_test.sh
	[[ ${GLIB-} == 0 ]] || tests build/asan glib
	[[ ${MQTT-} == 0 ]] || tests build/asan mqtt
}

# The library's tests that start threads, by themselves or through it.
plan_threads() {
	grep -lE 'pthread_create|emstar/job\.h|"task_' selftests/lib/*_test.c |
		sed 's|^|build/tsan/|; s/\.c$//'
	[[ ${MQTT-} == 0 ]] || programs build/tsan mqtt | except mqtt/pool_test
}

# The packages have every part.
plan_package() {
	if [[ ${GLIB-} == 0 || ${MQTT-} == 0 ]]; then
		scripts package | except package/deb_test.sh
	else
		scripts package
	fi
}

# The tests of the command, the bridge and the manual, which need the module on any one kernel.
command_tests() {
	tests build tools docs/vm
	[[ ${MQTT-} == 0 ]] || tests build bridge
}

plan_sim() {
	{ tests build kmod lib/dev && command_tests; } | except "${not_simulated[@]}" tools/usage_test.sh
}

# The loop meets both stock kernels, for their io_uring. The scripts of lib/ look at the headers and
# the build, which the host has done.
plan_6.1() {
	tests build kmod lib/dev
	if [[ $full ]]; then
		programs build lib
	else
		programs build lib | except "${kernel_independent[@]}"
	fi
}

plan_6.12() {
	plan_6.1
	if [[ $full ]]; then
		command_tests
	else
		command_tests | only "${machine_dependent[@]}"
	fi
}

plan_debug() {
	tests build kmod
	[[ ! $full ]] || tests build lib/dev
}

plan_torture() { scripts torture; }
plan_runner() { scripts vm; }
plan_source() { echo selftests/package/slow/source_test.sh; }
plan_clone() { echo selftests/package/vm/clone_test.sh; }
plan_dkms() { echo selftests/package/vm/dkms_test.sh; }
