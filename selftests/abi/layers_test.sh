#!/bin/sh
# SPDX-License-Identifier: MIT
# Which code uses which, as the objects of `make all sim` show it. See docs/architecture.md.

. selftests/tap.sh

left_out=
[ "${URING-}" != 0 ] || left_out=uring.c

# objects FOLDER...: those of the present sources, since a moved file leaves its old object behind.
objects() {
	find "$@" -name '*.c' ! -name "$left_out" | sed 's|^|build/obj/|; s|c$|o|'
}

# uses OBJECT...: prints "USER PROVIDER" for each pair of them that a symbol joins.
uses() {
	nm -A -g "$@" >"$tmp/symbols"
	awk '{ sub(/:.*/, "", $1) }
		NR == FNR { if ($2 != "U" && $2 != "w") provider[$3] = $1; next }
		$2 == "U" && $3 in provider { print $1, provider[$3] }' "$tmp/symbols" "$tmp/symbols" |
		sed 's|build/obj/||g; s|build/kmod/sim/||g; s|\.o\b||g' | sort -u
}

# shellcheck disable=SC2046
find_uses() {
	uses $(objects "$@") >"$tmp/uses"
	[ -s "$tmp/uses" ]
}

# in_layers FOLDER...: from the lowest up.
in_layers() {
	find_uses "$@"
	while [ $# -gt 1 ]; do
		layer=$1
		shift
		for above; do
			assert_eq '' "$(grep "^$layer/.* $above/" "$tmp/uses")"
			assert_eq '' "$(grep -r "#include \"${above#*/}/" "$layer")"
		done
	done
}

each_layer_uses_only_those_below_it() {
	in_layers lib/base lib/schema lib/dev lib/loop lib/service lib/pattern lib/module lib/task
}

the_programs_are_in_layers_too() {
	in_layers tools/cli tools/supervisor tools/record tools/emstar
	assert_eq '' "$(grep '^tools/record/mcap/.* tools/record/' "$tmp/uses" | grep -v ' tools/record/mcap/')"
	assert_eq '' "$(grep -E '^tools/record/format/.* tools/record/(re|plot)' "$tmp/uses")"
	assert_eq '' "$(grep '^tools/supervisor/config/.* tools/supervisor/[^/]*$' "$tmp/uses")"
}

a_back_end_knows_nothing_of_events() {
	find_uses lib/loop
	assert_eq '' "$(grep '^lib/loop/backend/' "$tmp/uses" | grep -v ' lib/loop/backend/')"
}

only_the_events_of_the_patterns_need_the_loop() {
	find_uses lib/loop lib/service lib/pattern
	assert_eq '' "$(grep '^lib/pattern/' "$tmp/uses" | grep -v '_event ' |
		grep -E ' lib/(loop|service)/|_event$')"
}

# no_circle_but PATTERN: tsort fails on a circle, once the files that match count as one.
no_circle_but() {
	sed -E "s#$1\b#group#g" "$tmp/uses" | tsort >/dev/null
}

the_library_has_no_accidental_circle() {
	find_uses lib/base lib/schema lib/dev lib/loop lib/service lib/pattern lib/module lib/task
	# To stay small, an event holds a number and not a pointer to its operations. So event.c names
	# the basic kinds. They use the clocks and the wake-up, which are fd events themselves.
	basic='composite|events/(fd|flow|notify|post|prepare|timer)'
	no_circle_but "lib/loop/(event|$basic|alarm|clock|stats|wake)"
}

mqtt_has_no_accidental_circle() {
	find_uses lib/mqtt tools/bridge
	# A subscription is an event that finds its connection, and the connection delivers to it.
	no_circle_but 'lib/mqtt/(connection|subscription)'
}

the_command_has_no_accidental_circle() {
	find_uses tools/cli tools/supervisor tools/record tools/emstar
	# A unit starts an attempt, whose fds report back to the unit.
	no_circle_but 'tools/supervisor/(attempt|notify|ready_device|unit)'
}

the_module_has_no_accidental_circle() {
	# shellcheck disable=SC2046
	uses $(printf 'build/kmod/sim/%s\n' kmod/*.c | grep -v probes | sed 's/c$/o/') >"$tmp/uses"
	[ -s "$tmp/uses" ]
	# Under one lock, a device ends its connections, they end their requests, and those wake both.
	no_circle_but 'kmod/(connection|device|request)'
	# Only the list of kinds names them, and the mount, whose lists are statuses.
	assert_eq 'kmod/mount kmod/kind_status' "$(grep ' kmod/kind_' "$tmp/uses" | grep -v '^kmod/kind ')"
}

set -- each_layer_uses_only_those_below_it the_programs_are_in_layers_too \
	a_back_end_knows_nothing_of_events only_the_events_of_the_patterns_need_the_loop \
	the_library_has_no_accidental_circle the_command_has_no_accidental_circle \
	the_module_has_no_accidental_circle
[ "${MQTT-}" = 0 ] || set -- "$@" mqtt_has_no_accidental_circle
tap_main "$@"
