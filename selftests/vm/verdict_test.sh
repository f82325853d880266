#!/bin/sh
# SPDX-License-Identifier: MIT
# What selftests/run and tap.sh count as a pass. Runs on the host.

. "${0%/*}/../tap.sh"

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

tap_main counts_cases a_skip_fails no_programs_is_no_pass a_crash_fails a_timeout_fails \
	a_shell_case_ends_at_its_first_failure a_shell_case_leaves_no_process
