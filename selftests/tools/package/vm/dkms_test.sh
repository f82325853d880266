#!/bin/sh
# SPDX-License-Identifier: MIT
# Installs the packages in build/deb.

. selftests/tools/package/vm/rig.sh

# The host's own kernels are none of this test's business, and man-db would take minutes.
find /lib/modules/ /boot/ -mindepth 1 -maxdepth 1 ! -name "$(uname -r)" -exec rm -rf {} +
rm -f /var/lib/man-db/auto-update

they_install_where_the_module_cannot_be_built() {
	mv "$modules/build" "$modules/hidden"
	find build/deb -maxdepth 1 -name '*.deb' ! -name '*-dbgsym_*' -exec dpkg -i "$DKMS_DEB" {} +
	mv "$modules/hidden" "$modules/build"
	getent group emstar
	doctor_finds not-built
}

dkms_builds_the_module() {
	dpkg -i build/deb/emstar-dkms_*.deb || fail "$(cat /var/lib/dkms/emstar/*/build/make.log)"
	assert_contains ': installed' "$(dkms status emstar)"
	doctor_finds not-loaded
}

# in_systemd COMMAND...
in_systemd() {
	nsenter -t "$(pgrep -P "$starter")" -m -p "$@"
}

# It gets namespaces of its own, since the VM has another first process. An empty $container
# tells it to disregard the signs of a container among the host's files.
systemd_mounts_and_runs_a_system() {
	printf '%s\n' '[shout]' 'exec = emstar serve request shout -- tr a-z A-Z' \
		'ready = device shout' >/etc/emstar/robot.ini
	mkdir -p /etc/systemd/system/emstar@.service.d
	printf '[Unit]\nDefaultDependencies=no\n' >/etc/systemd/system/emstar@.service.d/alone.conf
	printf '[Unit]\nWants=emstar@robot.service\nAllowIsolate=yes\n' >/etc/systemd/system/try.target
	spawn unshare --mount --pid --cgroup --fork --kill-child --mount-proc \
		env -i container= SYSTEMD_GENERATOR_PATH=/none /lib/systemd/systemd --unit=try.target
	starter=$!
	wait_until in_systemd test -e /run/systemd/private
	in_systemd timeout 300 systemctl start emstar@robot
	assert_eq 'emstar 3775' "$(in_systemd stat -c '%G %a' /dev/emstar)"
	assert_eq HELLO "$(in_systemd emstar call --timeout 60 shout hello)"
	assert_eq emstar "$(in_systemd stat -c %U /dev/emstar/shout)"
	in_systemd systemctl reload emstar@robot
	in_systemd systemctl stop emstar@robot
	assert_eq Result=success "$(in_systemd systemctl show -p Result emstar@robot)"
}

the_group_may_serve() {
	mkdir -p /dev/emstar
	mount -t emstar -o "gid=$(getent group emstar | cut -d: -f3),mode=3775" emstar /dev/emstar
	run as_alice emstar doctor
	assert_contains 'usermod -aG emstar alice' "$out"
	usermod -aG emstar alice
}

purging_removes_the_module() {
	dpkg --purge emstar emstar-bridge emstar-dkms emstar-sim
	assert_eq '' "$(find "$modules/" -name 'emstar.ko*')"
}

tap_main they_install_where_the_module_cannot_be_built dkms_builds_the_module \
	systemd_mounts_and_runs_a_system the_group_may_serve \
	a_user_builds_a_module_and_serves_a_device purging_removes_the_module
