# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For the scripts in context/. The test itself ends a script that waits too long.

pause() {
	sleep 0.05
}

# start_hub: the broker that the manual calls hub:1883.
start_hub() {
	ip link set lo up
	echo '127.0.0.1 hub' >hosts
	mount --bind hosts /etc/hosts
	printf '%s\n' 'listener 1883 127.0.0.1' 'allow_anonymous true' 'user root' >hub.conf
	mosquitto -c hub.conf &>hub.log &
	until grep -qs ' running$' hub.log; do pause; done
}

# stop_jobs: all that the page has started. Some may have ended by themselves.
stop_jobs() {
	kill -TERM -1
	wait
	until [ -z "$(find /dev/emstar -type c ! -name '.*')" ]; do pause; done
}

# stand_in PROCESS DEVICE NEEDED...: returns once a process of that name serves the device.
stand_in() {
	local needed=("${@:3}")

	EMSTAR_NAME=$1 emstar serve request "$2" "${needed[@]/#/--connect=}" -- cat &
	emstar wait "$2"
}

# late_stand_in PROCESS DEVICE NEEDED: it opens NEEDED last, and so is the one to be refused.
late_stand_in() {
	stand_in "$@"
	late=$!
	kill -STOP $late
}

# close_cycle EDGES: lets it go on, once the others have made that many.
close_cycle() {
	until [ "$(emstar graph | grep -c -- '->')" = "$1" ]; do pause; done
	kill -CONT "$late"
}

mount -t emstar emstar /dev/emstar
