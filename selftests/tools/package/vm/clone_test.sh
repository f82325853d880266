#!/bin/sh
# SPDX-License-Identifier: MIT
# Installs from build/clone, which the host has cloned and built.

. selftests/tools/package/vm/rig.sh

the_doctor_follows_each_step() {
	make -s -C build/clone install MAN=0
	doctor_finds not-built
	make -s -C build/clone modules_install KDIR="$(cat build/clone/kdir)" \
		CONFIG_DEBUG_INFO_BTF_MODULES=
	doctor_finds not-loaded
	modprobe emstar
	doctor_finds not-mounted
	mkdir /dev/emstar
	mount -t emstar emstar /dev/emstar
	doctor_finds no-permission
	chown alice /dev/emstar
}

# This cannot be undone, so it comes last.
the_doctor_knows_a_refused_signature() {
	wait_until umount /dev/emstar
	wait_until rmmod emstar
	echo 1 >/sys/module/module/parameters/sig_enforce
	run modprobe emstar
	assert_contains rejected "$err"
	doctor_finds secure-boot
}

tap_main the_doctor_follows_each_step a_user_builds_a_module_and_serves_a_device \
	the_doctor_knows_a_refused_signature
