#!/bin/sh
# SPDX-License-Identifier: MIT
# serve status, get, watch, wait and ls.

. selftests/tools/rig.sh

the_last_line_of_a_file_stays_until_a_signal() {
	printf '1\n2\n-3 %%s' >"$tmp/in"
	serve status room/temp <"$tmp/in"
	expect '-3 %s' emstar get room/temp
	assert_eq 6 "$(wc -c <"$tmp/out")"
	stop INT
	refuse 1 'room/temp: no such device; start its server' emstar get room/temp
}

no_input_is_an_empty_value() {
	serve status quiet </dev/null
	expect '' emstar get quiet
	refuse 1 'quiet: it already exists' emstar serve status quiet
	refuse 1 'quiet: it is read-only' emstar set quiet 1
	refuse 1 'cannot read standard input' emstar serve status other </
	stop HUP
}

lines_are_published_whole_and_without_cr() {
	serve_pipe temp
	printf 'one\r\ntw' >&7
	wait_until value_is one temp
	printf 'o\r' >&7
	printf '\nthree' >&7
	wait_until value_is two temp
	exec 7>&-
	wait_until value_is three temp
}

a_line_past_the_limit_empties_the_value() {
	serve_pipe temp --max-size 8
	printf '1234567\r\n' >&7
	wait_until value_is 1234567 temp
	printf '12345678\n' >&7
	wait_until has 'longer than 8 bytes' "$tmp/log"
	wait_until cmp -s /dev/null "$EMSTAR_ROOT/temp"
	has 'temp: line 2 is longer' "$tmp/log"
	head -c 100000 /dev/zero >&7
	printf 'tail\nnext\n' >&7
	wait_until value_is next temp
	run emstar get --json temp
	assert_contains '{"name":"temp","event":"value","value":"next","sequence":5,' "$out"
	assert_eq 2 "$(wc -l <"$tmp/log")"
}

endless_input_does_not_hold_up_the_server() {
	serve status zero </dev/zero
	stop TERM
}

watch_waits_follows_and_survives_a_restart() {
	spawn emstar watch late/temp --count 3 >"$tmp/seen" 2>"$tmp/news"
	watcher=$!
	wait_until has late/temp "$tmp/news"
	serve_value first late/temp
	wait_until has first "$tmp/seen"
	stop TERM
	mkfifo "$tmp/pipe"
	exec 7<>"$tmp/pipe"
	echo second >&7
	serve status late/temp <&7
	wait_until has second "$tmp/seen"
	echo third >&7
	finish "$watcher"
	assert_eq "0 first second third" "$status $(xargs <"$tmp/seen")"
}

watch_times_out() {
	refuse 1 'after 50ms with no value from temp' emstar watch temp --timeout 0.05
	serve_value 21 temp
	expect 21 emstar watch temp --timeout 0
	run emstar watch temp --count 2 --timeout 20ms --json
	assert_status 1
	assert_contains '"value":"21"' "$out"
	assert_contains '1 of 2 values' "$err"
}

watch_ends_with_its_reader() {
	serve_value 21 temp
	expect 21 timeout 60 sh -c 'emstar watch temp | head -n 1'
}

wait_needs_every_device() {
	serve_value 1 a
	expect '' emstar wait a --timeout 0
	refuse 1 'timed out after 10ms waiting for deep/er/b' emstar wait a deep/er/b -t 10000us
	spawn emstar wait deep/er/b a
	waiter=$!
	serve_value 2 deep/er/b
	finish "$waiter"
	assert_eq 0 "$status"
}

ls_shows_all_a_directory_or_one() {
	serve request gps/ask -- cat
	asker=$server
	serve_value 1 gps/fix --passive
	run emstar ls
	assert_eq "NAME KIND OWNER CLIENTS AGE TYPE FLAGS
gps/ask request gps/ask[$asker] 0 - - -
gps/fix status gps/fix[$server] 0 TIME - passive" \
		"$(sed -E 's/ +/ /g; s/ [0-9.]+[mun]?s / TIME /' "$tmp/out")"

	serve_value 1 other
	assert_eq 'NAME gps/ask gps/fix' "$(emstar ls gps | cut -d ' ' -f 1 | xargs)"
	assert_eq 'NAME gps/fix' "$(emstar ls gps/fix | cut -d ' ' -f 1 | xargs)"
	refuse 1 'cannot list none' emstar ls none
}

a_mode_is_exact_and_the_default_obeys_the_umask() {
	umask 027
	serve_value 1 made/exact --mode 666
	serve_value 1 made/usual
	cd "$EMSTAR_ROOT"
	assert_eq '750 666 640' "$(stat -c %a made made/exact made/usual | xargs)"
}

output_that_cannot_be_written_is_a_failure() {
	serve_value 1 temp
	for verb in ls 'get temp' 'watch temp' graph 'top -i 1ms'; do
		refuse 1 'cannot write to standard output: No space' \
			sh -c "exec emstar $verb >/dev/full"
	done
}

tap_main the_last_line_of_a_file_stays_until_a_signal no_input_is_an_empty_value \
	lines_are_published_whole_and_without_cr a_line_past_the_limit_empties_the_value \
	endless_input_does_not_hold_up_the_server watch_waits_follows_and_survives_a_restart \
	watch_times_out watch_ends_with_its_reader wait_needs_every_device \
	ls_shows_all_a_directory_or_one a_mode_is_exact_and_the_default_obeys_the_umask \
	output_that_cannot_be_written_is_a_failure
