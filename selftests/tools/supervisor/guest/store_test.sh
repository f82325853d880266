#!/bin/sh
# SPDX-License-Identifier: MIT
# What of the fd store needs a mount or root. The rest is in ../store_test.c.

. selftests/tools/rig.sh

# Its first run stores the device and says so. Each later run adopts it once the file "cue" exists.
# It speaks to the kernel itself, to be able to wait in between.
write_module() {
	cat >"$tmp/module.py" <<-'EOF'
		import asyncio, fcntl, os, socket, struct, time
		import emstar

		ADOPT, KEEP = 0xE723, 0x4008E72C

		async def create():
		    status = emstar.Status("gps/fix", "1")
		    fcntl.ioctl(status._fd, KEEP, struct.pack("q", 2**63 - 1))
		    notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		    notify.connect("\0" + os.environ["NOTIFY_SOCKET"][1:])
		    socket.send_fds(notify, [b"FDSTORE=1\nFDPOLL=0"], [status._fd])
		    print("stored")
		    time.sleep(1000)

		if "LISTEN_FDS" not in os.environ:
		    asyncio.run(create())
		print("waiting")
		while not os.path.exists("cue"):
		    time.sleep(0.01)
		fcntl.ioctl(3, ADOPT)
		time.sleep(1000)
	EOF
}

# write_system KEY...
write_system() {
	printf '%s\n' '[gps]' 'ready = device gps/fix' 'keep-devices = yes' "$@" >"$tmp/system.ini"
}

# shows PATTERN: a line of run/status, in which one space stands for many.
shows() {
	tr -s ' ' <"$EMSTAR_ROOT/run/status" | grep -qx "$1"
}

a_vacant_device_is_not_ready_until_it_is_adopted() {
	write_module
	write_system 'exec = python3 -B module.py'
	spawn env PYTHONPATH="$PWD/lib/python" LD_LIBRARY_PATH="$PWD/build/lib" \
		emstar run "$tmp/system.ini" 2>"$tmp/log"
	server=$!
	wait_until has 'gps: stored' "$tmp/log"
	wait_until shows 'gps ready .*'
	emstar call run/control restart gps wait=no
	wait_until shows 'gps [a-z]* [0-9]* 1 signal:TERM waiting'
	shows 'gps starting .*'
	test -c "$EMSTAR_ROOT/gps/fix"
	touch "$tmp/cue"
	wait_until shows 'gps ready [0-9]* 1 .*'

	write_system 'exec = sleep 1000' 'start-timeout = 2s'
	emstar call run/control reload
	wait_until has 'not ready after 2s: it has not taken over the kept device gps/fix' "$tmp/log"
	emstar call run/control stop gps
	test ! -e "$EMSTAR_ROOT/gps/fix"
	stop TERM
}

# systemd raises the length of a socket's queue like this, from Linux's 10.
a_long_queue_is_read_before_the_next_run() {
	cat >"$tmp/module.py" <<-'EOF'
		import os, signal, socket

		signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
		print(f"pid {os.getpid()} has", os.environ.get("LISTEN_FDS", "no"), "fds")
		signal.sigwait([signal.SIGUSR1])
		notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		notify.connect("\0" + os.environ["NOTIFY_SOCKET"][1:])
		for _ in range(100):
		    socket.send_fds(notify, [b"FDSTORE=1"], [os.memfd_create("kept")])
	EOF
	write_system 'exec = python3 -B module.py' 'start-timeout = none'
	# shellcheck disable=SC2016
	spawn unshare --net sh -c 'echo 512 >/proc/sys/net/unix/max_dgram_qlen && exec emstar run "$0"' \
		"$tmp/system.ini" 2>"$tmp/log"
	server=$!
	wait_until has 'has no fds' "$tmp/log"
	module=$(sed -n 's/^gps: pid \([0-9]*\) .*/\1/p' "$tmp/log")
	read -r _ _ _ keeper _ <"/proc/$module/stat"
	freeze "$server"
	kill -USR1 "$module"
	wait_until ended "$keeper"
	kill -CONT "$server"
	wait_until grep -q 'has [0-9]* fds' "$tmp/log"
	assert_contains 'has 100 fds' "$(cat "$tmp/log")"
	stop TERM
}

tap_main a_vacant_device_is_not_ready_until_it_is_adopted a_long_queue_is_read_before_the_next_run
