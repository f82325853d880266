#!/bin/sh
# SPDX-License-Identifier: MIT

. selftests/tools/rig.sh

the_example_answers_with_tasks_and_shows_its_history() {
	spawn tasks
	server=$!
	wait_until test -c "$EMSTAR_ROOT/tasks/history"
	expect '23529 takes 281 steps' emstar call tasks/collatz 25000
	refuse 1 'give a number' emstar call tasks/collatz many
	wait_until grep -qE '^ +3 +3 +25 .* slice$' "$EMSTAR_ROOT/tasks/history"
	stop TERM
}

tap_main the_example_answers_with_tasks_and_shows_its_history
