#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds for another machine, and without the optional libraries.

. selftests/tap.sh

unset MAKEFLAGS MFLAGS MAKELEVEL CC AR

build() {
	make -s -j"$(nproc)" WERROR=1 CFLAGS=-O0 "$@"
}

arm64() {
	sysroot=$(tools/vm/cache arm64)
	build BUILD=build/cross ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- GLIB=0 MQTT=0 "$@"
}

the_library_and_the_command_build_for_arm64() {
	sysroot=$(tools/vm/cache arm64)
	libraries=$sysroot/usr/lib/aarch64-linux-gnu
	arm64 CPPFLAGS="-I$sysroot/usr/include" LDFLAGS="-L$libraries -Wl,-rpath-link,$libraries"
	run qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" \
		build/cross/bin/emstar --version
	assert_status 0
	run qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" \
		build/cross/bin/emstar sim true
	assert_status 125
	assert_contains tools/vm/run "$err"
}

the_module_builds_and_installs_for_arm64() {
	arm64 KDIR="$(tools/vm/cache arm64)/kernel" CONFIG_DEBUG_INFO_BTF_MODULES= \
		CONFIG_MODULE_SIG_ALL= CONFIG_MODULE_COMPRESS_XZ= DESTDIR="$tmp" modules_install
	assert_contains AArch64 "$(readelf -h "$tmp"/lib/modules/*-arm64/*/emstar.ko)"
}

# Headers that refuse to compile stand for those that are missing.
each_optional_library_can_be_left_out() {
	headers=build/bare/missing
	mkdir -p $headers
	for header in liburing.h glib.h mosquitto.h; do
		echo '#error missing' >$headers/$header
	done
	build BUILD=build/bare CPPFLAGS=-I$headers PKG_CONFIG=false URING=0 GLIB=0 MQTT=0 MAN=0 \
		DESTDIR="$tmp" install
	cd "$tmp/usr/local"
	assert_eq libc.so.6 "$(objdump -p lib/libemstar.so | awk '/NEEDED.* lib/ { print $2 }')"
	assert_eq '' "$(find bin include lib -name '*glib*' -o -name '*mqtt*' -o -name '*bridge*')"
	assert_eq '' "$(grep uring lib/pkgconfig/emstar.pc)"
	assert_contains 'io_uring: forbidden' "$(bin/emstar doctor)"
}

tap_main the_library_and_the_command_build_for_arm64 the_module_builds_and_installs_for_arm64 \
	each_optional_library_can_be_left_out
