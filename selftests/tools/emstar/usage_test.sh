#!/bin/sh
# SPDX-License-Identifier: MIT
# What the command does with no module or no mount. It runs the emstar in $PATH, on any machine.

. selftests/tap.sh

# wrong MESSAGE ARGUMENT...
wrong() {
	message=$1
	shift
	run emstar "$@"
	assert_status 2
	assert_contains "$message" "$err"
	assert_contains 'usage: emstar' "$err"
	assert_eq '' "$out"
}

# unmounted ARGUMENT...: its usage is right, and it says once how to get a mount.
unmounted() {
	run emstar "$@"
	assert_status 1
	assert_contains "mount -t emstar emstar $EMSTAR_ROOT'" "$err"
	assert_contains "run 'emstar sim'" "$err"
	assert_eq "${err%%mount -t*}" "${err%mount -t*}"
	assert_eq '' "$out"
}

every_verb_has_help() {
	run emstar --help
	assert_status 0
	verbs=$out
	for verb in ls get set watch call wait serve 'serve status' 'serve stream' 'serve request' \
		graph top record replay plot run doctor; do
		assert_contains "  ${verb% *} " "$verbs"
		# shellcheck disable=SC2086
		run emstar $verb --help
		assert_status 0
		assert_contains "usage: emstar $verb " "$out"
		assert_eq '' "$err"
	done
}

wrong_usage_is_named() {
	wrong 'a verb is missing'
	wrong "unknown verb '%s%n\\x1b'" "$(printf '%%s%%n\033')"
	wrong "unknown kind of device 'soup'" serve soup a
	wrong 'cannot serve frames' serve frames a
	wrong "unknown option '--colour'" ls --colour
	wrong "unknown option '--passive'" serve request a --passive -- cat
	wrong 'the name of a device is missing' get
	wrong 'is empty' serve status ''
	wrong 'a value is missing' set a
	wrong 'a system file is missing' run
	wrong "unexpected argument 'b'" serve status a b
	wrong "a command must follow '--'" serve request a cat
	wrong '--timeout needs a value' wait a --timeout
	wrong 'with -o FILE' record a
	wrong '--resume needs --max-size' record -o a --resume
	wrong 'a file is missing' replay --list
	wrong 'not both' replay --list --print a
	wrong '--to is before --from' replay a --from 2 --to 1
	wrong 'either --dot or --json' graph --dot --json
}

bad_values_are_refused() {
	for time in soon -1 5x nan ''; do
		wrong "not '$time'" wait a --timeout "$time"
	done
	wrong 'longer than 0' call a --timeout 0 b
	wrong "not '0'" watch a --count 0
	wrong "not '99999999999999999999'" watch a --count 99999999999999999999
	wrong "not '649'" serve status a --mode 649
	wrong "not '1000'" serve status a --mode 1000
	wrong "not '1025k'" serve status a --connect b --max-size 1025k
	wrong "not '31'" serve stream a --ring-size 31
	wrong "not '65m'" serve stream a --ring-size 65m
	wrong 'no line longer than 1000' serve stream a --ring-size 1k --max-size 1001
	for size in 63k 1x 1e30 nan ''; do
		wrong "not '$size'" record -o a --max-size "$size"
	done
	wrong "not '0'" replay a --speed 0
	wrong "not '-1'" get a --last -1
}

every_verb_says_how_to_get_a_mount() {
	export EMSTAR_ROOT="$tmp"
	unmounted ls --json
	unmounted get a
	unmounted set a -5 --timeout 1.5S
	unmounted call -t '500 ms' a -- --help
	unmounted graph --dot
	unmounted top
	unmounted plot a.b
	unmounted watch
	unmounted record -o "$tmp/a.mcap" --max-size '1.5 GiB'
	unmounted serve stream a --ring-size 1k --max-size 1000
	unmounted wait a b --timeout=1e30
	export EMSTAR_ROOT="$tmp/missing"
	unmounted watch a -n1
	unmounted serve request a/b --jobs 2 --mode 0777 -- cat --help
	unmounted serve status a/b --connect c --max-size 1M <"$0"
	[ ! -e "$EMSTAR_ROOT" ] || fail 'a directory was made outside a mount'

	if grep -qw emstar /proc/filesystems; then
		assert_contains 'not mounted' "$err"
	else
		assert_contains 'modprobe emstar' "$err"
	fi
}

other_files_are_left_alone() {
	echo precious >"$tmp/file"
	run emstar set "$tmp/file" junk
	assert_status 1
	assert_contains "$tmp/file: it is not an emstar device" "$err"
	assert_eq precious "$(cat "$tmp/file")"
}

the_doctor_fails_with_a_cure() {
	run env EMSTAR_ROOT="$tmp" emstar doctor
	assert_status 1
	assert_contains 'cure: ' "$out"
	assert_eq '' "$err"
}

help_that_cannot_be_written_is_a_failure() {
	run sh -c 'exec emstar ls --help >/dev/full'
	assert_status 1
	assert_contains 'cannot write to standard output: No space' "$err"
}

an_unknown_back_end_is_named() {
	run env EMSTAR_BACKEND=select emstar wait a
	assert_status 1
	assert_contains "'select'" "$err"
	assert_contains EMSTAR_BACKEND "$err"
}

tap_main every_verb_has_help wrong_usage_is_named bad_values_are_refused \
	every_verb_says_how_to_get_a_mount other_files_are_left_alone the_doctor_fails_with_a_cure \
	help_that_cannot_be_written_is_a_failure an_unknown_back_end_is_named
