#!/bin/sh
# SPDX-License-Identifier: MIT
# emstar@.service under a real systemd, which runs in namespaces of its own inside the VM.

. selftests/tap.sh

if ! grep -qs QEMU /sys/class/dmi/id/sys_vendor || [ ! -e /.vm/emstar.ko ]; then
	fail 'this is for the VM only'
fi
top=$(pwd -P)

# The unit's user may be unable to reach the checkout, so the programs are copied.
home=$(mktemp -d) && chmod 755 "$home" || exit
mkdir -p "$home/bin" "$home/lib" "$home/units" "$home/etc" "$home/mount" "$home/var"
cp "$top/build/bin/emstar" "$top/build/examples/heater" "$home/bin/"
cp "$top"/build/lib/libemstar.so.* "$home/lib/"
mount -t emstar -o mode=1777 emstar "$home/mount" || exit
export EMSTAR_ROOT="$home/mount"

sed "s|@BINDIR@|$home/bin|; s|/etc/emstar|$home/etc|; s|^User=.*|User=nobody|" \
	"$top/tools/package/emstar@.service" >"$home/units/emstar@.service"
cat >>"$home/units/emstar@.service" <<-EOF
	[Unit]
	DefaultDependencies=no
	[Service]
	Environment=EMSTAR_ROOT=$EMSTAR_ROOT PATH=$home/bin:/usr/bin:/bin
	StandardOutput=append:$home/log
	MemoryMax=48M
	MemorySwapMax=0
	TimeoutStopSec=1
EOF
printf '[Unit]\nAllowIsolate=yes\n' >"$home/units/try.target"

# An empty $container tells it to disregard the signs of a container among the host's files.
# shellcheck disable=SC2016
unshare --mount --pid --cgroup --fork --kill-child --mount-proc sh -c '
	mount -t tmpfs tmpfs /run && mount --bind "$0/var" /var/lib &&
	exec env -i container= SYSTEMD_GENERATOR_PATH=/none SYSTEMD_UNIT_PATH="$0/units" \
		/lib/systemd/systemd --unit=try.target' "$home" </dev/null >/dev/null 2>&1 &
starter=$!
trap 'kill -KILL "$starter"; wait "$starter" 2>/dev/null; umount -l "$EMSTAR_ROOT"; rm -rf "$home"' EXIT

in_systemd() {
	nsenter -t "$(pgrep -P "$starter")" -m -p timeout 40 "$@"
}

# unit VERB
unit() {
	in_systemd systemctl "$1" emstar@robot || fail "cannot $1: $(tail "$home/log")"
}

# shown PROPERTY
shown() {
	in_systemd systemctl show --value -p "$1" emstar@robot
}

# shows PATTERN: a line of run/status, in which one space stands for many.
shows() {
	tr -s ' ' <"$EMSTAR_ROOT/run/status" | grep -qx "$1"
}

# start: the system on standard input, in place of any that an earlier case has left.
start() {
	cat >"$home/etc/robot.ini"
	wait_until in_systemd test -e /run/systemd/private </dev/null
	unit stop
	unit start
}

starting_ends_though_a_module_is_never_ready_and_reloading_works() {
	start <<-'EOF'
		[good]
		exec = sleep 1000
		ready = started
		[mute]
		exec = sleep 1000
		start-timeout = 2s
	EOF
	assert_eq '1 of 2 modules are ready; mute has failed (start-timeout)' "$(shown StatusText)"
	printf '[new]\nexec = sleep 1000\nready = started\n' >>"$home/etc/robot.ini"
	unit reload
	wait_until shows 'new .*'

	echo 'neds = a' >>"$home/etc/robot.ini"
	run in_systemd systemctl reload emstar@robot
	assert_status 1
	assert_eq active "$(shown ActiveState)"
}

only_the_module_that_was_killed_for_memory_restarts() {
	start <<-'EOF'
		[heater]
		exec = heater
		[greedy]
		exec = sh -c 'cd $STATE_DIRECTORY; mkdir fed && exec tail /dev/zero; exec sleep 1000'
		ready = started
		needs = heater
	EOF
	supervisor=$(shown MainPID)
	wait_until shows 'greedy ready [0-9]* 1 signal:KILL .*'
	emstar set heater/target 25
	assert_eq "$supervisor" "$(shown MainPID)"
	assert_eq active "$(shown ActiveState)"
	shows 'heater ready [0-9]* 0 .*'

	unit restart
	assert_eq 25 "$(emstar get heater/target)"
	test -f "$home/var/emstar/robot/heater.target.option"
}

an_orderly_stop_may_outlast_the_units_limit() {
	cat >"$home/etc/park" <<-'EOF'
		trap 'sleep 3; touch "$STATE_DIRECTORY/parked"; exit' TERM
		echo trapped
		sleep 1000 &
		wait
	EOF
	start <<-'EOF'
		[arm]
		exec = sh park
		ready = started
	EOF
	wait_until shows 'arm ready .* trapped'
	unit stop
	assert_eq success "$(shown Result)"
	test -e "$home/var/emstar/robot/parked"
}

# proc_of NAME FILE: of the module's process.
proc_of() {
	in_systemd cat "/proc/$(awk -v name="$1" '$1 == name { print $3 }' "$EMSTAR_ROOT/run/status")/$2"
}

the_unit_allows_scheduling_and_groups_and_modules_get_no_capability() {
	start <<-'EOF'
		[arm]
		exec = sleep 1000
		ready = started
		priority = 99
		nice = -20
		cpus = 0
		groups = 4321
		limit-memlock = 1G:unlimited
		limit-core = unlimited
		limit-nofile = 100000
	EOF
	assert_eq 'all modules are ready' "$(shown StatusText)"
	assert_eq '-20 99 1' "$(proc_of arm stat | cut -d ' ' -f 19,40,41)"
	proc_of arm status | tr -s '\t ' ' ' >"$tmp/status"
	grep -q '^Uid: 65534 ' "$tmp/status"
	grep -q '^Groups:.* 4321 ' "$tmp/status"
	grep -qx 'Cpus_allowed_list: 0' "$tmp/status"
	assert_eq 3 "$(grep -cx 'Cap\(Prm\|Eff\|Amb\): 0*' "$tmp/status")"
	assert_contains 'Max locked memory 1073741824 unlimited' "$(proc_of arm limits | tr -s ' ')"
}

tap_main starting_ends_though_a_module_is_never_ready_and_reloading_works \
	only_the_module_that_was_killed_for_memory_restarts an_orderly_stop_may_outlast_the_units_limit \
	the_unit_allows_scheduling_and_groups_and_modules_get_no_capability
