#!/bin/sh
# SPDX-License-Identifier: MIT
# The exporter, with a module that keeps its devices across restarts.

. selftests/tools/bridge/nodes.sh

is_vacant() {
	emstar ls --json log | grep -q '"pid":\(0\|null\)'
}

an_exporter_that_starts_during_a_vacancy_loses_nothing() {
	cat >"$tmp/system.ini" <<-'EOF'
		[log]
		exec = sh -c 'while [ -e closed ]; do sleep 0.02; done; exec emstar serve stream -w log'
		keep-devices = yes
	EOF
	start_broker open
	spawn emstar run "$tmp/system.ini"
	supervisor=$!
	wait_until test -c "$EMSTAR_ROOT/log"
	touch "$tmp/closed"
	spawn emstar call -t 60s run/control restart log
	wait_until is_vacant

	start_export --allow-calls log log
	start_import --grace 1h
	follow log
	appear log
	rm "$tmp/closed"
	echo 1 >"$car/log"
	emstar call run/control restart log
	echo 2 >"$car/log"
	wait_until account_is '1 2'
	assert_eq '' "$(grep '"event":"gone"' "$tmp/events")"
	kill "$supervisor"
	wait "$supervisor"
}

tap_main an_exporter_that_starts_during_a_vacancy_loses_nothing
