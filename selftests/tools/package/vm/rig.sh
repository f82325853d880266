# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2154
# For tests that install emstar in the VM. They begin with no module, and none of the checkout's programs.

. selftests/tap.sh

export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
if ! grep -qs QEMU /sys/class/dmi/id/sys_vendor || [ ! -e /.vm/emstar.ko ]; then
	fail 'this is for the VM only'
fi
umount /dev/emstar && rmdir /dev/emstar && rmmod emstar || exit

# modprobe and DKMS would not follow the link that virtme-ng makes.
modules=/lib/modules/$(uname -r)
cached=$(realpath "$modules")
rm "$modules" && mkdir "$modules" && mount --bind "$cached" "$modules" || exit
# It also mounts a stand-in on this file, which useradd must replace.
cp /etc/shadow /etc/shadow.vm && umount /etc/shadow && mv /etc/shadow.vm /etc/shadow || exit
useradd -m alice || exit

as_alice() {
	setpriv --reuid=alice --regid=alice --init-groups "$@"
}

# doctor_finds PROBLEM
doctor_finds() {
	run as_alice emstar doctor --json
	assert_status 1
	assert_contains "\"problem\":\"$1\"" "$out"
}

a_user_builds_a_module_and_serves_a_device() {
	cp tools/examples/single/skeleton.c /home/alice
	cd /home/alice
	as_alice emstar doctor
	# shellcheck disable=SC2016
	as_alice sh -c 'cc skeleton.c -o skeleton $(pkg-config --cflags --libs emstar)'
	spawn setpriv --reuid=alice --regid=alice --init-groups ./skeleton
	wait_until grep -q 'ticks: [1-9]' /dev/emstar/skeleton/status
	assert_eq alice "$(stat -c %U /dev/emstar/skeleton/status)"
	as_alice emstar set skeleton/status reset
}
