#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
# Each half of the bridge, as mosquitto's own clients see it and feed it.

. selftests/tools/bridge/nodes.sh

the_manuals_commands_work() {
	start_broker open
	serve_value '52.1 4.3' gps/fix
	serve request shout -- tr a-z A-Z
	start_export --allow-calls shout 'gps/*' shout
	assert_eq '52.1 4.3' "$(from_manual emstar/car/gps/fix)"
	assert_contains '{"name":"gps/fix","kind":"status","id":"' "$(from_manual emstar-catalogue/car)"
	assert_eq HELLO "$(from_manual emstar-call/car/shout)"
	assert_eq 'errno:ENODEV outcome:refused' "$(mqtt rr -t emstar-call/car/none -e b -n -F %P)"
}

a_retained_or_repeated_request_does_not_run_again() {
	start_broker open
	serve request note -- tee -a "$tmp/notes"
	mqtt pub -r -q 1 -t emstar-call/car/note -m retained
	start_export --allow-calls note note
	wait_until has 'it is retained' "$tmp/export"
	for _ in 1 2; do
		expect once mqtt rr -t emstar-call/car/note -e b -m once -D publish correlation-data 7
	done
	expect once cat "$tmp/notes"
}

values_are_cleared_when_their_devices_go() {
	start_broker open
	for name in a b c; do
		serve_value 1 $name
	done
	start_export '[abc]'
	wait_until retained_are 'emstar/car/a emstar/car/b emstar/car/c'
	stop TERM
	wait_until retained_are 'emstar/car/a emstar/car/b'
	kill -KILL "$exporter"
	start_export a
	wait_until retained_are emstar/car/a
	server=$exporter
	stop TERM
	retained_are ''
}

a_device_that_may_not_be_opened_is_tried_again() {
	start_broker open
	serve_value 1 a --mode 200
	spawn setpriv --bounding-set -all emstar bridge export -b "$address" -n car a 2>"$tmp/export"
	wait_until has 'connected to' "$tmp/export"
	assert_contains 'cannot open a' "$(cat "$tmp/export")"
	chmod 600 "$EMSTAR_ROOT/a"
	expect 1 mqtt sub -t emstar/car/a -C 1
}

odd_names_stay_text() {
	start_broker open
	odd=$(printf 'a+/#/$%%s_\377"..')
	serve_value odd "$odd" --writable
	serve_value other plain
	spawn emstar bridge export -b "$address" -n other plain
	start_export --node + --allow-calls 'a+' 'a+'
	start_import --node +
	car=$home/nodes/+
	wait_until shows odd "$odd"
	wait_until retained_are 'emstar/%2B/a%2B/%23/%24%25s_%FF".. emstar/other/plain'
	echo even >"$car/$odd"
	wait_until shows even "$odd"
	expect a+ ls "$car"
}

an_import_is_never_exported() {
	start_broker open
	serve_value 1 a
	start_export a
	start_import
	appear a
	for root in "$home" "$car"; do
		spawn emstar serve status "$root/own"
		wait_until test -c "$root/own"
	done
	spawn env EMSTAR_ROOT="$home" emstar bridge export -b "$address" -n home '*'
	spawn env EMSTAR_ROOT="$car" emstar bridge export -b "$address" -n inner '*'
	for node in home inner; do
		assert_eq '"name":"own"' "$(mqtt sub -t emstar-catalogue/$node -C 1 | grep -o '"name":"[^"]*"')"
	done
}

malformed_asks_and_frames_are_logged_and_dropped() {
	start_broker open
	serve_value 1 a --writable
	start_export a
	spawn mqtt sub -t 'emstar-sync/car/ask/+' -F %t >"$tmp/asks"
	start_import --keepalive 5
	wait_until has ask/ "$tmp/asks"
	wait_until shows 1 a
	id=$(sed 's|.*/||; q' "$tmp/asks")
	for bytes in '' '\377' '\2\1\1\0\0\0\0' '\1\1\2\177\0\0\0\3ab' '\1\1\1\0\0\0\0\1a\0\0\0\0\0'; do
		for topic in "ask/$id" "frame/$id" ask/short ask/0123456789ab; do
			# shellcheck disable=SC2059
			printf "$bytes" >"$tmp/bytes"
			mqtt pub -q 1 -t "emstar-sync/car/$topic" -f "$tmp/bytes"
		done
	done
	put 2 a
	wait_until shows 2 a
	assert_contains "ask/$id: it is malformed" "$(cat "$tmp/export")"
	assert_contains "frame/$id: it is malformed" "$(cat "$tmp/import")"
}

plain_clients_get_each_record_with_qos_1_and_its_properties() {
	start_broker open
	serve stream log --writable
	start_export log
	id=$(mqtt sub -t emstar-catalogue/car -C 1 | sed 's/.*"id":"\([^"]*\)".*/\1/')
	spawn mqtt sub -q 1 -t emstar/car/log -t emstar-catalogue/car -F '%q %P %p' -N >"$tmp/got"
	wait_until has version "$tmp/got"
	put_each log a b
	wait_until has ' b' "$tmp/got"
	assert_eq "1 id:$id sequence:1 a 1 id:$id sequence:2 b" \
		"$(sed 's/.*]}//; s/ age-ns:[0-9]*//' "$tmp/got" | paste -sd ' ')"
}

# rules_for USER ROW: the rules in that row of the manual's table.
rules_for() {
	echo "user $1"
	awk -F '|' -v row=" $2 " '$2 == row {
		for (column = 3; column <= 4; column++)
			for (i = split($column, parts, "`") - 1; i > 0; i -= 2)
				print "topic", column == 3 ? "write" : "read", parts[i]
	}' docs/bridge.md | sed s/NODE/car/
}

the_manuals_access_rules_are_enough() {
	{
		rules_for car 'the exporter'
		rules_for home 'an importer'
	} >"$tmp/rules"
	configure "acl_file $tmp/rules"
	start_broker open
	serve_value 1 a
	serve request shout -- tr a-z A-Z
	start_export --user car --allow-calls shout a shout
	start_import --user home
	wait_until shows 1 a
	appear shout
	assert_eq HI "$(EMSTAR_ROOT=$home emstar call nodes/car/shout hi)"
	wait_until health_has import 'session yes'
	assert_eq '' "$(grep -hv 'connected to' "$tmp/export" "$tmp/import" || :)"
}

tls_and_passwords_reach_the_library() {
	serve_value 1 a
	start_broker tls
	set -- --cert-file "$tmp/right.pem" --key-file "$tmp/right.key"
	start_export "$@" --ca-file "$tmp/right.pem" a
	start_import "$@" --ca-file "$tmp/wrong.pem"
	wait_until has 'connected to' "$tmp/export"
	wait_until has 'TLS failed' "$tmp/import"
	kill -KILL "$exporter" "$importer"
	stop_broker KILL

	start_broker password
	printf 'open sesame\r\n' >"$tmp/secret"
	start_export --user tester --password-file "$tmp/secret" a
	export EMSTAR_MQTT_PASSWORD='open sesame'
	start_import --user tester
	wait_until shows 1 a
}

tap_main the_manuals_commands_work a_retained_or_repeated_request_does_not_run_again \
	values_are_cleared_when_their_devices_go odd_names_stay_text an_import_is_never_exported \
	a_device_that_may_not_be_opened_is_tried_again \
	malformed_asks_and_frames_are_logged_and_dropped \
	plain_clients_get_each_record_with_qos_1_and_its_properties \
	the_manuals_access_rules_are_enough tls_and_passwords_reach_the_library
