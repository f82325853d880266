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

# catalogue ENTRIES
catalogue() {
	mqtt pub -q 1 -r -t emstar-catalogue/car -m '{"version":1,"devices":['"$1"']}'
}

a_catalogue_cannot_leave_its_directory() {
	start_broker open
	start_import
	entries=
	for name in ../up a/../../../up %2E%2E/up /up a%2Fb a//b .hidden a%00b 'a\u0000b' a%0Ab '' '#'; do
		entries=$entries'{"name":"'$name'","kind":"status"},'
	done
	catalogue "$entries"'7,null,{"name":"new","kind":"hologram"},{"name":"big","kind":"stream","ring_size":2000000000},
		{"name":"odd","kind":"status","max_size":"1"},{"name":"good","kind":"status","later":[]}'
	appear good
	expect "$car/good" find "$home" -type c ! -name '.*' ! -path "$home/bridge/car/import"
	assert_contains "cannot import '../up': no device can have that name" "$(cat "$tmp/import")"
	assert_contains "cannot import 'new': its kind is unknown" "$(cat "$tmp/import")"
	assert_contains 'nodes/car/big' "$(cat "$tmp/import")"
}

# value TEXT ARGUMENT...
value() {
	text=$1
	shift
	mqtt pub -q 1 -t emstar/car/a -m "$text" -D publish user-property id x "$@"
}

malformed_and_oversized_messages_are_logged_and_dropped() {
	start_broker open
	start_import
	catalogue '{"name":"a","kind":"stream","id":"x","max_size":8}'
	appear a
	for text in '{"version":1,"devices":[' '{"version":2,"devices":[]}' '{"version":1}' \
		'{"version":1,"devices":[]} x'; do
		mqtt pub -q 1 -t emstar-catalogue/car -m "$text"
	done
	value 1 -D publish user-property sequence 1
	value again -D publish user-property sequence 1
	value 123456789
	value bad -D publish user-property sequence soon
	mqtt pub -q 1 -t emstar/car/a -m stranger
	value 5 -D publish user-property sequence 5
	expect 15 head -c 2 "$car/a"
	for part in 'not a JSON object' 'version is unknown' 'no array of devices' 'more follows' \
		'9 bytes for nodes/car/a' 'properties are malformed' 'writes go to emstar-call/car/a' \
		'3 records were lost'; do
		assert_contains "$part" "$(cat "$tmp/import")"
	done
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
	a_catalogue_cannot_leave_its_directory malformed_and_oversized_messages_are_logged_and_dropped \
	tls_and_passwords_reach_the_library
