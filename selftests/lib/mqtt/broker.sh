# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# A broker for each case, on a loopback address that only this script uses. Needs tap.sh.

host=127.$((64 + $$ / 65536)).$(($$ / 256 % 256)).$(($$ % 256))
port=18830
# shellcheck disable=SC2034
address=$host:$port

# start_broker open|tls|misnamed|password: returns once it listens. $broker is its pid.
# shellcheck disable=SC2154
start_broker() {
	: >"$tmp/broker.log"
	spawn selftests/lib/mqtt/broker "$tmp" "$host" "$@"
	broker=$!
	wait_until grep -q ' running$' "$tmp/broker.log"
}

# stop_broker SIGNAL
stop_broker() {
	kill -"$1" "$broker"
	wait "$broker" || :
}

# mqtt pub|sub|rr ARGUMENT...
mqtt() {
	mqtt_tool=mosquitto_$1
	shift
	timeout 60 "$mqtt_tool" -V 5 -h "$host" -p "$port" "$@"
}

# from_manual PART: runs the one command in the manual that has PART, against this broker.
from_manual() {
	manual_line=$(sed -n 's/^\$ \(mosquitto_\)/\1/p' docs/mqtt.md docs/bridge.md | grep -F -- "$1")
	assert_eq 1 "$(echo "$manual_line" | grep -c ' -h hub ')"
	timeout 60 sh -c "$(echo "$manual_line" | sed "s/ -h hub / -h $host -p $port /")"
}
