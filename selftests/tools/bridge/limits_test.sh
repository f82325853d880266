#!/bin/sh
# SPDX-License-Identifier: MIT
# The bridge through brokers that support less than the default one.

. selftests/tools/bridge/nodes.sh

# has_bytes COUNT FILE
has_bytes() {
	[ "$(wc -c <"$2")" = "$1" ]
} 2>/dev/null

# long_data_crosses SETTING...: a value and a record of 60,000 bytes.
long_data_crosses() {
	configure "$@"
	start_broker open
	serve_value short big --writable
	serve stream log --writable
	serve request shout -- tr a-z A-Z
	serve request count -- seq 1000
	start_export --allow-calls shout --allow-calls count big log shout count
	# shellcheck disable=SC2119
	start_import
	appear big log shout count
	seq 100000 | tr -d '\n' | head -c 59999 >"$tmp/long"
	echo >>"$tmp/long"
	cat "$tmp/long" >"$EMSTAR_ROOT/big"
	cat "$tmp/long" >"$EMSTAR_ROOT/log"
	wait_until has_bytes 60000 "$car/big"
	cmp "$tmp/long" "$car/big"
	timeout 60 head -n 1 "$car/log" | cmp - "$tmp/long"
	expect HI emstar call -t 60 "$car/shout" hi
}

# The plain topic cannot have the long value, so it must not keep the short one.
is_refused_on_the_plain_topic() {
	wait_until has 'cannot publish on emstar/car/big: Message too long' "$tmp/export"
	wait_until retained_are ''
	refuse 1 'too long' emstar call -t 60 "$car/shout" "$(cat "$tmp/long")"
	refuse 1 'too long' emstar call -t 60 "$car/count" x
}

long_data_crosses_in_pieces() {
	long_data_crosses
}

an_announced_limit_of_size_is_honoured() {
	long_data_crosses 'max_packet_size 1000'
	is_refused_on_the_plain_topic
}

a_limit_of_size_that_is_not_announced_is_learnt() {
	long_data_crosses 'message_size_limit 1000'
	is_refused_on_the_plain_topic
	stop_broker TERM
	configure ''
	start_broker open
	wait_until retained_are emstar/car/big
}

a_broker_with_only_qos_0_will_do() {
	long_data_crosses 'max_qos 0'
	kill -KILL "$exporter"
	wait_until test ! -e "$car"
}

a_broker_with_a_window_of_one_will_do() {
	long_data_crosses 'max_inflight_messages 1'
}

a_broker_that_retains_nothing_is_refused_with_the_cause() {
	configure 'retain_available false'
	start_broker open
	serve_value 1 a
	start_export a
	wait_until grep -q 'cannot connect to the broker.*retain' "$tmp/export"
	health_has export 'connected no'
}

tap_main long_data_crosses_in_pieces an_announced_limit_of_size_is_honoured \
	a_limit_of_size_that_is_not_announced_is_learnt a_broker_with_only_qos_0_will_do \
	a_broker_with_a_window_of_one_will_do a_broker_that_retains_nothing_is_refused_with_the_cause
