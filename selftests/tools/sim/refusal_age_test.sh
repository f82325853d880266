#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# How long a refusal is shown for. Virtual time makes the minutes pass at once.

. selftests/tap.sh

# A build with sanitizers has no simulator.
PATH=$PWD/build/bin:$PATH

# shown_at_50_and_70 COMMAND: what the tools say that many seconds after a module has run it.
shown_at_50_and_70() {
	printf '[it]\nrestart = never\nready = started\nexec = %s\n' "$1" >"$tmp/system.ini"
	run emstar sim --virtual-time sh -c 'emstar run "$0" 2>/dev/null &
		for pause in 50 20; do
			sleep $pause
			emstar top -n 1 -i 1ms | grep -o "refused: .*"
			emstar graph | grep -c "(refused)"
			emstar doctor | grep -oE "^[a-z]* *cycles|restart it"
			emstar get run/status | grep -c " refused own: "
		done' "$tmp/system.ini"
	xargs <"$tmp/out"
}

a_refusal_of_a_process_that_has_exited_stands_for_a_minute() {
	assert_eq 'refused: 1 1 fail cycles 1 refused: 0 0 ok cycles 0' \
		"$(shown_at_50_and_70 'emstar serve status own --connect own')"
}

a_refusal_stands_while_its_process_lacks_the_connection() {
	echo 'emstar serve request own -t 1h -- sh -c "true >/dev/emstar/own; sleep 999" &
		emstar wait own; emstar call own x' >"$tmp/script"
	assert_eq 'refused: 1 1 fail cycles restart it 1 refused: 1 1 fail cycles restart it 1' \
		"$(shown_at_50_and_70 "sh $tmp/script")"
}

tap_main a_refusal_of_a_process_that_has_exited_stands_for_a_minute \
	a_refusal_stands_while_its_process_lacks_the_connection
