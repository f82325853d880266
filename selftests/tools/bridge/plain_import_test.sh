#!/bin/sh
# SPDX-License-Identifier: MIT
# An importer that has no session, and reads the catalogue and the plain topics.

. selftests/tools/bridge/nodes.sh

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

a_catalogue_cannot_make_a_frame_device() {
	start_broker open
	start_import
	catalogue '{"name":"cam","kind":"status","id":"x"}'
	appear cam
	catalogue '{"name":"cam","kind":"frames","id":"x","max_size":4096},
		{"name":"a","kind":"status","id":"x"}'
	appear a
	mqtt pub -q 1 -t emstar/car/cam -m pixels -D publish user-property id x
	value 1 -D publish user-property sequence 1
	wait_until shows 1 a
	expect "$car/a" find "$home/nodes" -type c
	assert_contains "cannot import 'cam': the bridge does not carry frames" "$(cat "$tmp/import")"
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

# The first release left these in a broker.
a_catalogue_of_the_first_release_opens_whole() {
	start_broker open
	mqtt pub -q 1 -r -t emstar/car/gps/fix -m '52.1 4.3' -D publish user-property id b56a91230120c8d6-15761 \
		-D publish user-property sequence 7 -D publish user-property age-ns 600000000000
	mqtt pub -q 1 -r -t emstar-catalogue/car -f selftests/tools/bridge/catalogue-1.json
	start_import
	appear gps/fix gps/track shout
	expect '52.1 4.3' cat "$car/gps/fix"
	[ "$(age_of gps/fix)" -ge 600 ] || fail "the value is only $(age_of gps/fix) s old"
	expect 'shouts it' cat "$car/shout"
	assert_contains '"kind":"stream"' "$(emstar ls --json "$car/gps/track")"
}

a_retained_value_that_comes_after_the_catalogue_is_shown() {
	start_broker open
	value full -r -D publish user-property sequence 7
	catalogue '{"name":"a","kind":"status","id":"x"}'
	start_import --grace 1h
	wait_until shows full a
	stop_broker KILL
	start_broker open
	catalogue '{"name":"a","kind":"status","id":"x"}'
	wait_until shows '' a
	value full -r -D publish user-property sequence 7
	wait_until shows full a
}

a_gap_is_counted_after_the_devices_have_gone() {
	start_broker open
	start_import --grace 100ms
	follow a
	catalogue '{"name":"a","kind":"stream","id":"x"}'
	appear a
	value 12 -D publish user-property sequence 12
	wait_until account_is 12
	stop_broker KILL
	wait_until test ! -e "$car/a"
	start_broker open
	catalogue '{"name":"a","kind":"stream","id":"x"}'
	appear a
	value again -D publish user-property sequence 12
	value 202 -D publish user-property sequence 202
	wait_until account_is '12 -189 202'
}

# start_with_rules: the broker allows the topics of the first release, and "emstar-sync" to "car".
start_with_rules() {
	printf 'topic readwrite %s/#\n' emstar emstar-call emstar-reply emstar-catalogue >"$tmp/topics"
	{
		cat "$tmp/topics"
		echo 'user car'
		cat "$tmp/topics"
		echo 'topic readwrite emstar-sync/#'
	} >"$tmp/rules"
	configure "acl_file $tmp/rules"
	start_broker open
}

# works_without_a_session EXPORT_OPTION...
works_without_a_session() {
	start_with_rules
	serve_value 1 a --writable
	serve stream log --writable
	serve request shout -- tr a-z A-Z
	start_export "$@" --allow-calls shout a log shout
	start_import
	follow log
	wait_until shows 1 a
	appear log shout
	put 2 a
	wait_until shows 2 a
	expect HI emstar call -t 60 "$car/shout" hi
	put 1 log
	wait_until account_is 1
	wait_until health_has import 'connected yes'
	health_has import 'session no'

	kill -KILL "$importer"
	finish "$importer"
	spawn mqtt sub -t emstar/car/log -t emstar/car/a -v >"$tmp/got"
	wait_until has 'a 2' "$tmp/got"
	put 2 log
	wait_until has 'log 2' "$tmp/got"
	start_import
	appear log
	put 3 log
	wait_until account_is '1 -1 3'
}

rules_that_forbid_the_importer_a_session_cost_no_device() {
	works_without_a_session --user car
	assert_contains 'does not allow publishing on emstar-sync/car/ask/' "$(cat "$tmp/import")"
}

rules_that_forbid_the_exporter_sessions_cost_no_device() {
	works_without_a_session
	assert_contains 'cannot publish below emstar-sync/car/' "$(cat "$tmp/export")"
}

# is_aged SECONDS NAME: of one of the car's own statuses.
is_aged() {
	emstar ls --json "$2" | sed 's/.*"age_ns":\([0-9]*\).*/\1/' | awk -v least="$1" '{ exit $1 < least * 1e9 }'
}

# The broker tells how long it has held the catalogue, to within three seconds.
a_retained_value_has_aged_at_the_broker() {
	start_with_rules
	serve_value 1 a
	start_export a
	wait_until is_aged 6 a
	start_import
	appear a
	[ "$(age_of a)" -ge 3 ] || fail "the value is only $(age_of a) s old"
}

tap_main a_catalogue_cannot_leave_its_directory a_catalogue_cannot_make_a_frame_device \
	malformed_and_oversized_messages_are_logged_and_dropped \
	a_catalogue_of_the_first_release_opens_whole \
	a_retained_value_that_comes_after_the_catalogue_is_shown \
	a_gap_is_counted_after_the_devices_have_gone \
	rules_that_forbid_the_importer_a_session_cost_no_device \
	rules_that_forbid_the_exporter_sessions_cost_no_device a_retained_value_has_aged_at_the_broker
