#!/bin/sh
# SPDX-License-Identifier: MIT
# serve --schema, and what describe, get, watch and set do with its devices.

. selftests/tools/rig.sh

# schema LINE...: writes $tmp/Pose.msg, as on Windows.
schema() {
	printf '%s\r\n' "$@" >"$tmp/Pose.msg"
}

# json EXPRESSION: of the object j, which is the last run's output.
json() {
	python3 -c "import json, sys; j = json.load(sys.stdin); print($1)" <"$tmp/out"
}

describe_shows_fields_and_constants() {
	schema '# Where it is' '' 'uint8 FAST=2 # hurry' 'uint8 mode 1' 'float64 x # [m] east' \
		'builtin_interfaces/Time[2] at # (optional)'
	serve stream pose --schema "$tmp/Pose.msg" </dev/null
	run emstar describe pose
	assert_contains 'pose: stream, type Pose@' "$out"
	assert_eq 'record: emstar/Pose, 32 bytes: Where it is
FIELD TYPE UNIT HELP
mode uint8 - by default 1
x float64 m east
at builtin_interfaces/Time[2] - optional
at[].sec int32 - -
at[].nanosec uint32 - -
FAST=2 constant uint8 - hurry' "$(sed 1d "$tmp/out" | tr -s ' ')"
	run emstar describe --json pose
	assert_eq "[('mode', 0, None), ('x', 8, 'm'), ('at', 16, None)]" \
		"$(json '[(f["name"], f["offset"], f["unit"]) for f in j["schema"]["fields"]]')"

	serve_value 1 plain
	expect 'plain: status
it has no schema' emstar describe plain
	refuse 1 'nothing: no such device' emstar describe nothing
}

get_prints_fields_exactly() {
	schema 'uint64 n' 'float32 x' 'char[4] s'
	serve_value '{"s":"\u001b\u00e9","x":0.1,"n":18446744073709551615}' pose \
		--schema "$tmp/Pose.msg"
	expect 'n=18446744073709551615 x=0.1 s="\u001bé"' emstar get pose
	expect "$out" cat "$EMSTAR_ROOT/pose"
	run emstar get --json pose
	assert_contains '"fields":{"n":18446744073709551615,"x":0.1,"s":"\u001bé"}' "$out"
	assert_eq 18446744073709551615 "$(json 'j["fields"]["n"]')"
	assert_eq ffffffffffffffffcdcccc3d1bc3a900 \
		"$(emstar get --binary pose | od -An -tx1 | tr -d ' ')"
	expect ffffffffffffffffcdcccc3d1bc3a900 emstar watch --binary --count 1 pose
}

a_status_keeps_its_value_after_a_bad_line() {
	schema 'int8 x'
	serve_pipe pose --schema "$tmp/Pose.msg"
	refuse 1 'it has no value now' emstar get pose
	printf '\357\273\277{"x":1}\r\n\n{"x":300}\n' >&7
	wait_until has "line 3 is skipped: x: '300' does not fit in int8" "$tmp/log"
	expect x=1 emstar get pose
	echo x=2 >&7
	wait_until value_is x=2 pose
	assert_eq 1 "$(wc -l <"$tmp/log")"
}

a_stream_counts_a_bad_line_as_lost() {
	schema 'int8 x'
	{
		printf '{"x":1}\n \n{"y":2}\n'
		head -c 1100000 /dev/zero | tr '\0' ' '
		printf '\n{"x":3}'
	} >"$tmp/in"
	serve stream pose --schema "$tmp/Pose.msg" <"$tmp/in"
	run emstar watch --count 2 --timeout 60 pose
	assert_eq 'x=1
x=3' "$out"
	assert_contains 'lost 2 records' "$err"
	has "line 3 is skipped: there is no field 'y'" "$tmp/log"
	has 'line 4 is longer' "$tmp/log"
}

a_wrong_file_is_refused_with_its_line() {
	schema 'int8 x' 'string name'
	refuse 1 "Pose.msg, line 2: 'string' has no fixed size; write char[N]" \
		emstar serve status pose --schema "$tmp/Pose.msg"
	refuse 1 "cannot read $tmp/no.msg" emstar serve stream pose --schema "$tmp/no.msg"
}

watch_follows_a_restart_with_another_schema() {
	spawn emstar watch pose --count 3 >"$tmp/seen" 2>/dev/null
	watcher=$!
	schema 'int8 x'
	serve_value x=1 pose --schema "$tmp/Pose.msg"
	wait_until has x=1 "$tmp/seen"
	stop TERM
	schema 'float64 y' 'int8 x'
	serve_value 'x=2 y=0.5' pose --schema "$tmp/Pose.msg"
	wait_until has x=2 "$tmp/seen"
	stop TERM
	serve_value plain pose
	finish "$watcher"
	assert_eq 'x=1
y=0.5 x=2
plain' "$(cat "$tmp/seen")"
}

# writes_are_checked KIND
writes_are_checked() {
	schema 'float32 x' 'char[8] s'
	serve "$1" pose --writable --schema "$tmp/Pose.msg" </dev/null
	expect '' emstar set pose x=1.5 's=a "b'
	expect 'x=1.5 s="a \"b"' emstar get pose
	echo '{"x":2,"s":""}' | emstar set pose -
	expect 'x=2 s=""' emstar get pose
	echo x=3 s=c >"$EMSTAR_ROOT/pose"
	refuse 1 "there is no field 'y'; the fields are x, s; nothing was sent" emstar set pose y=1
	refuse 1 "x: 'fast' is not a number" emstar set pose x=fast s=
	refuse 1 'there is room for 8' emstar set pose x=1 s=123456789
	refuse 1 's: it is missing' emstar set pose x=1
	expect 'x=3 s="c"' emstar get pose
	run emstar ls --json pose
	assert_contains '"requests":3,' "$out"
	stop TERM
}

a_status_takes_typed_writes() { writes_are_checked status; }
a_stream_takes_typed_writes() { writes_are_checked stream; }

tap_main describe_shows_fields_and_constants get_prints_fields_exactly \
	a_status_keeps_its_value_after_a_bad_line a_stream_counts_a_bad_line_as_lost \
	a_wrong_file_is_refused_with_its_line watch_follows_a_restart_with_another_schema \
	a_status_takes_typed_writes a_stream_takes_typed_writes
