#!/bin/sh
# SPDX-License-Identifier: MIT
# What selftests/run and tap.sh count as a pass. Runs on the host.

. selftests/tap.sh

# program NAME SCRIPT: writes $tmp/NAME, whose one case passes if the script does.
program() {
	printf '#!/bin/sh -e\n. selftests/tap.sh\ntmp=%s\necho 1..1\n%s\necho ok 1\n' "'$tmp'" "$2" \
		>"$tmp/$1"
	chmod +x "$tmp/$1"
}

# verdict STATUS TEXT SCRIPT: what selftests/run must make of this test program.
verdict() {
	printf '#!/bin/sh\n%s\n' "$3" >"$tmp/program"
	chmod +x "$tmp/program"
	run selftests/run "$tmp/program"
	assert_status "$1"
	assert_contains "$2" "$(tail -n 1 "$tmp/out")"
}

counts_cases() {
	verdict 0 '2 passed, 0 failed' 'echo 1..2; echo ok 1; echo "# not ok 9"; echo ok 2'
	verdict 1 '1 passed, 1 failed' 'echo 1..2; echo ok 1; echo not ok 2; exit 1'
}

a_skip_fails() {
	verdict 1 '0 passed, 1 failed' 'echo 1..1; echo "ok 1 # SKIP why"'
	verdict 1 'no cases' 'echo "1..0 # SKIP why"'
}

no_programs_is_no_pass() {
	run selftests/run
	assert_status 2
}

a_crash_fails() {
	verdict 1 'planned 2 cases' 'echo 1..2; echo ok 1'
	verdict 1 'exit status 137' 'echo 1..1; echo ok 1; kill -KILL $$'
}

a_timeout_fails() {
	export TEST_TIMEOUT=1
	verdict 1 'timed out' 'echo 1..1; echo ok 1; exec sleep 1000'
}

a_shell_case_ends_at_its_first_failure() {
	verdict 1 '1 passed, 2 failed' '. selftests/tap.sh
		good() { true; }
		stops() { false; true; }
		differs() { assert_eq 1 2; true; }
		TAP_ONLY= tap_main stops good differs'
}

a_shell_case_leaves_no_process() {
	verdict 0 '1 passed' ". selftests/tap.sh
		leaves() { spawn sleep 1000; echo \$! >'$tmp/pid'; }
		TAP_ONLY= tap_main leaves"
	[ ! -e "/proc/$(cat "$tmp/pid")" ] || fail 'it is still there'
}

# Each waits for the other, between two lines of its output.
# shellcheck disable=SC2016
programs_run_at_once_and_their_output_stays_together() {
	program a 'echo a1; : >"$tmp/a.up"; wait_until test -e "$tmp/b.up"; echo a2'
	program b 'wait_until test -e "$tmp/a.up"; echo b1; echo b2; : >"$tmp/b.up"'
	run selftests/run -j 2 "$tmp/a" "$tmp/b"
	assert_status 0
	lines=$(sed -E "s|^ok [12] $tmp/(.) .*|\1|" "$tmp/out" | tr '\n' ,)
	assert_contains '# 1..1,# a1,# a2,# ok 1,a,' "$lines"
	assert_contains '# 1..1,# b1,# b2,# ok 1,b,' "$lines"
}

each_program_runs_once_and_any_failure_counts() {
	for name in $(seq 20); do
		program "$name" "echo $name >>'$tmp/ran'; [ $name != 7 ]"
		set -- "$@" "$tmp/$name"
	done
	run selftests/run -j 5 "$@"
	assert_status 1
	assert_eq "$(seq 20)" "$(sort -n "$tmp/ran")"
	assert_eq 1..20 "$(grep '^1\.\.' "$tmp/out")"
	assert_eq "$(seq 20)" "$(sed -nE 's/^(not )?ok ([0-9]+) .*/\2/p' "$tmp/out")"
	assert_eq "$tmp/7" "$(sed -nE 's/^not ok [0-9]+ (.*) #.*/\1/p' "$tmp/out")"
}

# The pause gives a runner that would start another program the time to do so.
# shellcheck disable=SC2016
one_at_a_time_by_default_and_after_alone() {
	program lone 'mkdir "$tmp/busy"; sleep 0.2; rmdir "$tmp/busy"'
	program brief :
	run selftests/run "$tmp/lone" "$tmp/lone"
	assert_status 0
	run selftests/run -j 3 "$tmp/lone" "$tmp/brief" --alone "$tmp/lone" "$tmp/lone"
	assert_status 0
	assert_eq 4 "$(grep -c '^ok' "$tmp/out")"
}

# shellcheck disable=SC2016
a_command_goes_in_front_of_each_program() {
	program a '[ "$ONE $TWO" = "1 2" ]'
	run selftests/run --with 'env ONE=1 TWO=2' -j 2 "$tmp/a" --alone "$tmp/a"
	assert_status 0
	assert_contains "ok 2 $tmp/a # 1 passed" "$out"
	run selftests/run --with true "$tmp/a"
	assert_status 1
}

# A process that a test leaves behind would otherwise keep the runner waiting.
a_program_inherits_no_pipe_of_the_runner() {
	program a '[ ! -e /proc/self/fd/3 ]'
	run selftests/run -j 2 "$tmp/a" "$tmp/a" 3>&-
	assert_status 0
}

a_program_that_never_ran_fails() {
	# shellcheck disable=SC2016
	program a 'rm -r "$TMPDIR"/*'
	mkdir "$tmp/work"
	run env TMPDIR="$tmp/work" selftests/run "$tmp/a" "$tmp/a"
	assert_status 1
	assert_contains 'ran 1 of 2 programs' "$out"
}

bad_options_are_refused() {
	for options in '-j 0 true' '-j many true' -j '-j 2' '--with env' --alone '--width true'; do
		# shellcheck disable=SC2086
		run selftests/run $options
		assert_status 2
	done
}

tap_main counts_cases a_skip_fails no_programs_is_no_pass a_crash_fails a_timeout_fails \
	a_shell_case_ends_at_its_first_failure a_shell_case_leaves_no_process \
	programs_run_at_once_and_their_output_stays_together \
	each_program_runs_once_and_any_failure_counts one_at_a_time_by_default_and_after_alone \
	a_command_goes_in_front_of_each_program a_program_inherits_no_pipe_of_the_runner \
	a_program_that_never_ran_fails bad_options_are_refused
