#!/bin/sh
# SPDX-License-Identifier: MIT
# The packages that `make deb` has built.

. "${0%/*}/../tap.sh"

lintian_finds_no_error() {
	lintian --allow-root --fail-on error build/deb/*.deb
}

# holds PACKAGE FILE...
holds() {
	files=$(dpkg-deb -c build/deb/"$1"_*.deb)
	shift
	for file; do
		assert_contains "/$file" "$files"
	done
}

each_package_has_its_part() {
	holds emstar bin/emstar system/emstar@.service sysusers.d/emstar.conf man1/emstar.1.gz
	holds emstar-bridge bin/emstar-bridge
	holds emstar-dkms dkms.conf kmod/main.c system/dev-emstar.mount
	holds libemstar1 libemstar.so.1
	holds libemstar-dev linux/emstar.h emstar/emstar.h emstar.pc man3/emstar_loop_new.3.gz
}

tap_main lintian_finds_no_error each_package_has_its_part
