#!/bin/sh
# SPDX-License-Identifier: MIT
# The example in tools/examples/gateway, from its serial port to the broker.

. selftests/tools/bridge/nodes.sh

top=$PWD

# pose_has PATTERN: of the next pose that the broker gets.
pose_has() {
	mqtt sub -t gateway/pose -C 1 | grep "$1"
}

pid_of() {
	awk -v name="$1" '$1 == name && $2 == "ready" { print $3 }' "$EMSTAR_ROOT/run/status"
}

# replaced MODULE PID
replaced() {
	now=$(pid_of "$1")
	[ -n "$now" ] && [ "$now" != "$2" ]
}

crash() {
	old=$(pid_of "$1")
	kill -KILL "$old"
	wait_until replaced "$1" "$old"
}

poses_reach_the_broker_through_failures() {
	fix='"position":\[48\.12500,11\.0'
	ln -s "$top"/build/examples/gateway/* "$top/tools/examples/gateway/receiver" "$tmp"
	cp "$top/tools/examples/gateway/gateway.ini" "$tmp"
	start_broker open
	spawn emstar run "$tmp/gateway.ini"
	supervisor=$!
	emstar wait --timeout 60 settings/broker settings/gain gyro/turn
	emstar set settings/broker "$address"
	wait_until pose_has "\"heading\":\\(8[5-9]\\|9[0-4]\\)\\..,\"gain\":0.5,$fix"
	assert_eq 200 "$(emstar watch --json --count 201 gyro/turn | sed 's/.*"time_ns":\([0-9]*\).*/\1/' |
		awk 'NR == 1 { first = $1 } END { printf "%.0f", (NR - 1) * 1e9 / ($1 - first) }')"

	emstar set settings/gain 0.25
	wait_until test -e "$tmp/state/settings.gain.option"
	wait_until test -e "$tmp/state/settings.broker.option"
	for module in settings gps gyro fusion uplink; do
		crash "$module"
	done
	wait_until pose_has "\"gain\":0.25,$fix"

	emstar call run/control stop receiver
	wait_until pose_has '"position":null'
	stop_broker KILL
	emstar call run/control start receiver
	start_broker open
	wait_until pose_has "$fix"

	kill "$supervisor"
	wait "$supervisor"
}

tap_main poses_reach_the_broker_through_failures
