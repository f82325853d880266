# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# What the two halves of the demo share.

started=

say() {
	printf '\n'
	printf '# %s\n' "$@"
}

die() {
	printf 'demo: %s\n' "$1" >&2
	exit 1
}

# show COMMAND: prints it and runs it. It must succeed.
show() {
	printf '$ %s\n' "$1"
	eval "$1" 2>&1 || die "this step failed: $1"
}

# refused COMMAND: likewise, but it must fail with status 1.
refused() {
	printf '$ %s\n' "$1"
	status=0
	eval "$1" 2>&1 || status=$?
	[ "$status" = 1 ] || die "this step ended with status $status, and not 1: $1"
}

# start NAME COMMAND: runs it in the background, with its pid in $NAME.
start() {
	show "$2 & $1=\$!"
	started="$started $!"
}

# reap PID: waits for a process that has been killed.
reap() {
	wait "$1" 2>/dev/null || :
	forget "$1"
}

forget() {
	# shellcheck disable=SC2086
	started=$(printf '%s\n' $started | grep -vx "$1") || :
}

# await DEVICE PATTERN: waits for a status to match. Its lines count as one, joined by spaces.
await() {
	until_time=$(($(date +%s) + 60))
	until emstar get "$1" 2>/dev/null | tr '\n' ' ' | grep -q "$2"; do
		[ "$(date +%s)" -lt "$until_time" ] || die "$1 never showed '$2'"
		sleep 0.1
	done
}

# The signal is repeated, because dash loses one that reaches a child which still has our traps.
stop_all() {
	for pid in $started; do
		while kill "$pid" 2>/dev/null; do
			sleep 0.1
		done
		reap "$pid"
	done
}

trap stop_all EXIT
trap 'exit 1' HUP INT TERM
