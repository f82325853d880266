#!/bin/sh
# SPDX-License-Identifier: MIT
# make install, and what it installs. It needs a finished build.

. "${0%/*}/../tap.sh"

unset MAKEFLAGS MFLAGS MAKELEVEL
top=$PWD
stage=$top/build/install-test/'a stage'
prefix=$stage/opt/em

it_installs_below_the_prefix_only() {
	rm -rf "$stage"
	(umask 077 && make -s install DESTDIR="$stage" PREFIX=/opt/em)
	assert_eq "$stage/opt/em" "$(find "$stage" -mindepth 2 -maxdepth 2)"
	assert_eq '' "$(find "$prefix" ! -perm -o+r -o -xtype l)"
	readelf -d "$prefix/lib/libemstar.so" | grep -qF 'soname: [libemstar.so.1]'
	assert_eq "emstar $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --modversion emstar)" \
		"$("$prefix/bin/emstar" --version)"
	assert_contains "$prefix/bin/../lib/libemstar.so.1" "$(ldd "$prefix/bin/emstar")"
}

# shellcheck disable=SC2046
a_program_builds_with_pkg_config() {
	ln -s "$stage" "$tmp/root"
	cp -R tools/examples/skeleton.c tools/examples/gateway "$tmp"
	cd "$tmp"
	export PKG_CONFIG_PATH="$tmp/root/opt/em/lib/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$tmp/root"
	cc skeleton.c -o shared $(pkg-config --cflags --libs emstar)
	assert_eq 'skeleton 1.0' "$(LD_LIBRARY_PATH=$prefix/lib ./shared --version)"
	cc -static skeleton.c -o static $(pkg-config --static --cflags --libs emstar)
	assert_eq 'skeleton 1.0' "$(./static --version)"
	[ "${MQTT-}" = 0 ] || make -s -C gateway uplink
}

each_function_has_a_man_page() {
	for name in $(nm -D --defined-only "$prefix"/lib/*.so | sed -nE 's/.* T (.*)@@.*/\1/p'); do
		# These are only for the macros of flows.
		grep -qw "$name()" lib/include/emstar/*.h || [ "${name#emstar_flow_}" = "$name" ] ||
			continue
		[ -e "$prefix/share/man/man3/$name.3" ] || fail "$name has no page"
	done
	export MANPATH="$prefix/share/man" MANWIDTH=1000
	assert_contains 'add an event whose handler runs before every wait' \
		"$(man emstar_prepare_add | tr A a)"
	assert_contains 'emstar doctor' "$(man 1 emstar)"
	assert_contains watchdog "$(man 5 emstar-system)"
}

the_manual_links_only_to_installed_files() {
	cd "$prefix/share/doc/emstar"
	grep -oE '\]\([^)#: ]+[)#]' README.md docs/*.md | sed -E 's/:..(.*).$/ \1/' >"$tmp/links"
	assert_contains 'README.md docs/tutorial.md' "$(cat "$tmp/links")"
	while read -r page target; do
		[ -e "$(dirname "$page")/$target" ] || fail "$page links to $target"
	done <"$tmp/links"
}

# completes EXPECTED WORD...
completes() {
	expected=$1
	shift
	# shellcheck disable=SC2016
	assert_eq "$expected" "$(PATH=$prefix/bin:$PATH EMSTAR_ROOT=$tmp bash -c '. "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		_emstar emstar "${@: -1}" "${@: -2:1}"
		echo "${COMPREPLY[*]}"' "$prefix/share/bash-completion/completions/emstar" emstar "$@")"
}

bash_completes_verbs_options_and_devices() {
	mkdir "$tmp/gps"
	: >"$tmp/gps/fix"
	completes 'watch wait' wa
	completes 'status stream' serve st
	completes --json ls --j
	completes gps/ get g
	completes gps/fix serve status a --connect gps/f
	completes '' wait --timeout ''
}

uninstall_leaves_only_what_others_put_there() {
	: >"$prefix/bin/other"
	make -s uninstall DESTDIR="$stage" PREFIX=/opt/em
	assert_eq "$prefix/bin/other" "$(find "$stage" ! -type d -o -name '*emstar*' -path "$prefix/*")"
}

a_relative_prefix_is_refused() {
	run make -s install DESTDIR="$tmp/" PREFIX=here
	assert_status 2
	assert_contains 'must be absolute' "$err"
}

tap_main it_installs_below_the_prefix_only a_program_builds_with_pkg_config \
	each_function_has_a_man_page the_manual_links_only_to_installed_files \
	bash_completes_verbs_options_and_devices uninstall_leaves_only_what_others_put_there \
	a_relative_prefix_is_refused
