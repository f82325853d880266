#!/bin/sh
# SPDX-License-Identifier: MIT
# The interfaces are as they were recorded. See 'Keeping the interfaces' in docs/testing.md.

. selftests/tap.sh

here=${0%/*}
libraries=emstar
[ "${GLIB-}" = 0 ] || libraries="$libraries emstar-glib"
[ "${MQTT-}" = 0 ] || libraries="$libraries emstar-mqtt"

# as_recorded PART VARIABLE...
as_recorded() {
	part=$1
	shift
	env "$@" "$here/facts" "$part" >"$tmp/facts"
	diff "$here/$part.txt" "$tmp/facts"
}

the_ioctls_have_one_layout_everywhere() {
	as_recorded kernel
	as_recorded kernel CC='gcc -m32 -static -idirafter /usr/include/x86_64-linux-gnu'
	as_recorded kernel CC='aarch64-linux-gnu-gcc -static' EMULATOR=qemu-aarch64
}

the_library_keeps_its_constants() {
	as_recorded library
}

# compare RECORD LIBRARY
compare() {
	abidiff --no-default-suppression --suppressions "$here/opaque" --exported-interfaces-only \
		"$1" "build/lib/lib$2.so"
}

functions_and_their_types_are_unchanged() {
	for library in $libraries; do
		# With no types to compare, abidiff would find nothing wrong.
		readelf -S "build/lib/lib$library.so" | grep -q debug_info || fail 'build with -g'
		compare "$here/lib$library.abi" "$library"
	done
}

# A careless suppression would hide this.
a_moved_member_is_noticed() {
	sed "/<class-decl name='emstar_timer_opts'/,/<\/class-decl>/ {
		s/'interval'/'was'/; s/'at'/'interval'/; s/'was'/'at'/
	}" "$here/libemstar.abi" >"$tmp/moved.abi"
	run compare "$tmp/moved.abi" emstar
	assert_contains 'offset changed' "$out"
}

the_headers_declare_what_is_exported() {
	for library in $libraries; do
		case $library in
		emstar) headers=$(printf '%s\n' lib/include/emstar/*.h | grep -vE '/(classic|glib|mqtt)') ;;
		*) headers=$(echo lib/include/emstar/"${library#*-}"*.h) ;;
		esac
		# shellcheck disable=SC2086
		grep -hPzo '\nEMSTAR_EXPORT [^(;]*\b\Kemstar_\w+(?=\()' $headers | tr '\0' '\n' |
			sort >"$tmp/declared"
		nm -D --defined-only "build/lib/lib$library.so" |
			sed -nE 's/.* T (.*)@@EMSTAR_[0-9.]+$/\1/p' | sort | diff "$tmp/declared" -
	done
}

tap_main the_ioctls_have_one_layout_everywhere the_library_keeps_its_constants \
	functions_and_their_types_are_unchanged a_moved_member_is_noticed \
	the_headers_declare_what_is_exported
