#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# Devices of each kind, from one mount to another through a broker.

. selftests/tools/bridge/nodes.sh

# all_work WORD
all_work() {
	put "$1" gps/fix
	wait_until shows "$1" gps/fix
	put "record $1" gps/track
	wait_until has "record $1" "$tmp/track"
	expect "$1 $1" emstar call -t 60 "$car/twice" "$1"
}

# caught_up VALUE: both bridges are back.
caught_up() {
	put "$1" gps/fix
	wait_until shows "$1" gps/fix
}

all_kinds_cross_survive_the_broker_and_go_with_the_exporter() {
	start_broker open
	serve_value start gps/fix --writable
	serve stream gps/track --writable
	start_export --allow-calls twice gps twice
	start_import --grace 1h
	# One that appears later
	appear gps/fix gps/track
	serve request twice --usage 'says it 2×' -- sh -c 'read -r word; echo "$word $word"'
	appear twice
	expect start cat "$car/gps/fix"
	expect 'says it 2×' cat "$car/twice"
	spawn cat "$car/gps/track" >"$tmp/track"
	reader=$!
	all_work one

	stop_broker KILL
	expect one cat "$car/gps/fix"
	start_broker open
	caught_up back
	all_work two
	assert_eq 'record one record two ' "$(tr '\n' ' ' <"$tmp/track")"

	# As it stops, the broker sends the exporter's will.
	freeze "$importer"
	stop_broker TERM
	kill -CONT "$importer"
	start_broker open
	caught_up again
	all_work three

	kill -KILL "$exporter"
	wait_until test ! -e "$car"
	wait_until ended "$reader"
	assert_contains 'the node car has gone' "$(cat "$tmp/import")"
	start_export gps
	wait_until shows three gps/fix
}

records_wait_in_the_ring_and_arrive_in_order() {
	start_broker open
	serve_value 1 marker --writable
	start_export '*'
	start_import --grace 1h
	appear marker
	freeze "$exporter"
	seq 500 >"$tmp/lines"
	serve stream numbers <"$tmp/lines"
	emstar watch -n 500 numbers >/dev/null
	kill -CONT "$exporter"
	appear numbers
	assert_eq "$(seq 500 | cksum)" "$(head -n 500 "$car/numbers" | cksum)"
}

the_last_records_cross_before_the_end() {
	start_broker open
	serve stream log --writable
	start_export log
	start_import
	appear log
	exec 6<"$car/log"
	freeze "$exporter"
	for i in $(seq 100); do
		put "$i" log
	done
	stop TERM
	kill -CONT "$exporter"
	assert_eq "$(seq 100 | cksum)" "$(cat <&6 2>/dev/null | cksum)"
}

records_that_went_down_with_the_broker_go_again() {
	start_broker open
	serve stream log --writable
	start_export log
	start_import --grace 100ms
	appear log
	freeze "$broker"
	for word in a b c; do
		put $word log
	done
	wait_until exporter_has_read
	freeze "$exporter"
	stop_broker KILL
	wait_until test ! -e "$car/log"
	start_broker open
	wait_until importer_listens
	kill -CONT "$exporter"
	appear log
	assert_eq 'a b c ' "$(timeout 60 head -n 3 "$car/log" | tr '\n' ' ')"
}

# The broker's socket has bytes that it has not read.
exporter_has_read() {
	ss -Htn "src $address" | awk '$2 > 200 { found = 1 } END { exit !found }'
}

importer_listens() {
	mqtt pub -t emstar-catalogue/car -m probe
	has 'dropped the catalogue' "$tmp/import"
}

errnos_and_deadlines_cross() {
	start_broker open
	spawn env STATE_DIRECTORY="$tmp" heater
	serve_value 1 locked --writable
	serve request private -- touch "$tmp/ran"
	serve request slow --timeout 1h -- sh -c 'echo $$ >"$0"; exec sleep 3600' "$tmp/pid"
	start_export --allow-calls heater/ --allow-calls 's*' '*'
	start_import
	appear heater/target locked private slow

	echo 25 >"$car/heater/target"
	wait_until shows 25 heater/target
	refuse 1 'out of range' sh -c 'env echo 9999 >"$0"' "$car/heater/target"
	refuse 1 'Invalid argument' sh -c 'env echo soup >"$0"' "$car/heater/target"

	run emstar set "$car/locked" 2
	assert_status 1
	assert_eq 'errno:EACCES outcome:refused' "$(mqtt rr -t emstar-call/car/locked -e b -m 2 -F %P)"
	run emstar call -t 60 "$car/private" go
	assert_status 1
	assert_contains 'allow-calls does not name' "$out$err"
	value_is 1 locked
	[ ! -e "$tmp/ran" ] || fail 'a call that is not allowed ran'

	# The server ends a command when its request's deadline has passed.
	refuse 1 'may have' emstar call -t 4 "$car/slow" go
	wait_until test -s "$tmp/pid"
	wait_until ended "$(cat "$tmp/pid")"
}

a_call_that_was_given_up_offline_never_runs() {
	start_broker open
	serve request note -- tee -a "$tmp/notes"
	start_export --allow-calls note note
	start_import --grace 1h
	appear note
	stop_broker KILL
	wait_until has 'lost the broker' "$tmp/import"
	spawn emstar call -t 1h "$car/note" early
	caller=$!
	wait_until has note "$home/.requests"
	kill -KILL $caller
	finish $caller
	start_broker open
	expect late emstar call -t 60 "$car/note" late
	expect late cat "$tmp/notes"
}

an_empty_value_is_not_an_absent_device() {
	start_broker open
	serve_value full tank --writable
	start_export tank
	start_import --grace 1h
	wait_until shows full tank
	emstar set -n tank ''
	wait_until shows '' tank
	put full tank
	wait_until shows full tank

	# The importer is away when it empties, and the broker retains nothing.
	freeze "$importer"
	stop_broker KILL
	emstar set -n tank ''
	start_broker open
	mqtt sub -t emstar-catalogue/car -C 1 >/dev/null
	kill -CONT "$importer"
	wait_until shows '' tank
}

a_restarted_device_may_change_its_kind() {
	start_broker open
	serve_value 1 a/b
	start_export a
	start_import
	appear a/b
	freeze "$exporter"
	stop TERM
	rmdir "$EMSTAR_ROOT/a" 2>/dev/null || :
	serve stream a --writable
	kill -CONT "$exporter"
	appear a
	put x a
	expect x head -n 1 "$car/a"
	wait_until retained_are ''
}

devices_go_when_the_broker_stays_away() {
	start_broker open
	serve_value 1 a
	car=$home/nodes/van
	start_export --node van a
	start_import --node van --grace 100ms
	appear a
	stop_broker KILL
	wait_until test ! -e "$car"
	start_broker open
	appear a
	server=$importer
	stop TERM
	[ ! -e "$car" ] || fail 'the importer left its directory'
}

tap_main all_kinds_cross_survive_the_broker_and_go_with_the_exporter \
	records_wait_in_the_ring_and_arrive_in_order the_last_records_cross_before_the_end \
	records_that_went_down_with_the_broker_go_again errnos_and_deadlines_cross \
	a_call_that_was_given_up_offline_never_runs \
	an_empty_value_is_not_an_absent_device \
	a_restarted_device_may_change_its_kind devices_go_when_the_broker_stays_away
