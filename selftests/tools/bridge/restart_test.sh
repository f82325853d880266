#!/bin/sh
# SPDX-License-Identifier: MIT
# The account of a stream's records, when its server or either end of the bridge restarts.

. selftests/tools/bridge/nodes.sh

# A ring of this size holds the last three short records.
small_ring='--ring-size 96 --max-size 8'

# start_all OPTION...: with the stream "log", whose first record the reader has had.
start_all() {
	start_broker open
	serve stream log --writable "$@"
	start_export log
	start_import --grace 1h
	follow log
	appear log
	put 1 log
	wait_until account_is 1
}

# kill_and_wait SIGNAL PID
kill_and_wait() {
	kill -"$1" "$2"
	finish "$2"
}

# Once the exporter has opened the old device, and until it has the new.
restart_server() {
	stop TERM
	serve stream log --writable
	wait_until grep -q 'log.*emstar-bridge\|emstar-bridge.*log' "$EMSTAR_ROOT/.connections"
}

a_new_importer_goes_on_where_the_last_one_ended() {
	start_all
	expected=1
	for signal in KILL TERM; do
		kill_and_wait $signal "$importer"
		put_each log $signal-a $signal-b
		start_import
		expected="$expected $signal-a $signal-b"
		wait_until account_is "$expected"
	done
}

a_new_exporter_fetches_from_the_ring_and_counts_the_rest() {
	# shellcheck disable=SC2086
	start_all $small_ring
	kill_and_wait KILL "$exporter"
	put_each log 2 3 4 5 6
	start_export log
	wait_until account_is '1 -2 4 5 6'
	kill_and_wait TERM "$exporter"
	put 7 log
	start_export log
	wait_until account_is '1 -2 4 5 6 7'
	wait_until health_has import 'lost 2'
}

# Each kill is likely to find the importer at work.
an_importer_that_is_killed_again_and_again_repeats_nothing() {
	start_broker open
	mkfifo "$tmp/lines"
	exec 7<>"$tmp/lines"
	serve stream log --ring-size 16M <&7
	start_export log
	start_import
	follow log
	for round in $(seq 0 9); do
		wait_until has_opened_the_stream "$((round + 1))"
		seq $((round * 2000 + 1)) $((round * 2000 + 2000)) >&7
		kill_and_wait KILL "$importer"
		start_import
	done
	wait_until has '"20000"' "$tmp/events"
	assert_eq "$(seq 20000 | paste -sd ' ' | cksum)" "$(account | cksum)"
}

# has_opened_the_stream TIMES
has_opened_the_stream() {
	[ "$(grep -c '"event":"up"' "$tmp/events")" -ge "$1" ]
}

the_records_of_servers_that_came_and_went_unseen_arrive() {
	start_all
	stop_broker KILL
	put 2 log
	for record in 3 4; do
		restart_server
		put $record log
	done
	stop TERM
	start_broker open
	wait_until account_is '1 2 3 4'
	wait_until test ! -e "$car/log"
}

# A power cut leaves the exporter a state file that is out of date, and another boot id.
records_arrive_after_a_power_cut_has_set_back_the_exporters_count() {
	start_all
	cp -r "$tmp"/state/bridge/export-* "$tmp/saved"
	put_each log 2 3
	wait_until account_is '1 2 3'
	kill_and_wait KILL "$exporter"
	stop TERM
	cp "$tmp"/saved/* "$tmp"/state/bridge/export-*
	serve stream log --writable
	put_each log 4 5 6
	echo another >"$tmp/boot_id"
	# shellcheck disable=SC2016
	spawn env STATE_DIRECTORY="$tmp/state" unshare --mount sh -c \
		'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"' "$tmp/boot_id" \
		emstar bridge export --broker "$address" --node car log
	wait_until account_is '1 2 3 4 5 6'
}

a_reader_that_does_not_reconnect_gets_its_servers_last_records() {
	start_all
	exec 6<"$car/log"
	stop_broker KILL
	put 2 log
	restart_server
	put 3 log
	start_broker open
	assert_eq '1 2' "$(cat <&6 2>/dev/null | paste -sd ' ')"
	wait_until account_is '1 2 3'
}

records_that_only_a_killed_exporter_had_are_counted() {
	start_all
	stop_broker KILL
	put_each log 2 3
	restart_server
	put 4 log
	kill_and_wait KILL "$exporter"
	start_broker open
	start_export log
	wait_until account_is '1 -2 4'
}

a_server_that_restarts_with_no_exporter_is_reported() {
	start_all
	kill_and_wait KILL "$exporter"
	stop TERM
	serve stream log --writable
	put 2 log
	start_export log
	wait_until account_is '1 2'
	assert_contains 'log: its server restarted while no exporter ran' "$(cat "$tmp/export")"
}

a_stream_from_before_the_first_exporter_gives_only_new_records() {
	start_broker open
	serve stream log --writable
	put old log
	start_export log
	start_import
	follow log
	appear log
	put new log
	wait_until account_is new
}

a_stream_that_could_not_be_created_is_fetched_when_it_can() {
	start_broker open
	mkdir -p "$car"
	spawn emstar serve status "$car/log"
	squatter=$!
	appear log
	start_export log
	start_import
	wait_until health_has export 'importers 1'
	serve stream log --writable
	wait_until has 'cannot create nodes/car/log' "$tmp/import"
	put_each log 1 2
	kill_and_wait TERM $squatter
	follow log
	wait_until account_is '1 2'
}

the_bridge_works_and_says_so_without_a_state_directory() {
	: >"$tmp/state"
	start_all
	assert_contains "cannot use $tmp/state/bridge/" "$(cat "$tmp/import")"
	kill_and_wait KILL "$exporter"
	put 2 log
	start_export log
	wait_until account_is '1 2'
}

tap_main a_new_importer_goes_on_where_the_last_one_ended \
	a_new_exporter_fetches_from_the_ring_and_counts_the_rest \
	an_importer_that_is_killed_again_and_again_repeats_nothing \
	the_records_of_servers_that_came_and_went_unseen_arrive \
	records_arrive_after_a_power_cut_has_set_back_the_exporters_count \
	a_reader_that_does_not_reconnect_gets_its_servers_last_records \
	records_that_only_a_killed_exporter_had_are_counted \
	a_server_that_restarts_with_no_exporter_is_reported \
	a_stream_from_before_the_first_exporter_gives_only_new_records \
	a_stream_that_could_not_be_created_is_fetched_when_it_can \
	the_bridge_works_and_says_so_without_a_state_directory
