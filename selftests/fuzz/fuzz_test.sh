#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs each fuzzer that `make SANITIZE=fuzz selftests` has built, on the same inputs every time.

. selftests/tap.sh

# fuzz NAME RUNS [OPTION...]: in $tmp, where libFuzzer leaves what fails. The report has that in
# Base64.
fuzz() {
	program=$(realpath "${0%/*}/../../build/fuzz/selftests/fuzz/$1_fuzz")
	# A folder would be read in the filesystem's order, and again as time passes.
	seeds=$(realpath "${0%/*}/seeds/$1"/* | LC_ALL=C sort | paste -sd ,)
	runs=$2
	shift 2
	cd "$tmp"
	TMPDIR=$tmp run "$program" -seed=1 -runs="$runs" -seed_inputs="$seeds" -max_len=1024 \
		-timeout=30 -purge_allocator_interval=-1 "$@"
	[ "$status" = 0 ] || fail "$(grep -v '^#[0-9]' "$tmp/err")"
	assert_contains "Done $runs runs" "$err"
}

system_files() { fuzz system 4000; }
commands() { fuzz command 30000; }
options() { fuzz option 8000; }
arguments() { fuzz arguments 30000; }
lists() { fuzz rows 20000; }
text() { fuzz text 30000; }
schemas() { fuzz schema 10000; }
# The reader reports damage on standard error, which is closed for it.
recordings() { fuzz recording 5000 -max_len=8192 -close_fd_mask=2; }
topics() { fuzz mqtt_topic 20000; }
messages() { fuzz mqtt_message 20000; }
addresses_and_passwords() { fuzz mqtt_settings 8000; }
catalogues() { fuzz bridge_catalogue 20000; }
device_names() { fuzz bridge_names 20000; }
sessions() { fuzz bridge_sync 30000; }

set -- system_files commands options arguments lists text schemas recordings
[ "${MQTT-}" = 0 ] ||
	set -- "$@" topics messages addresses_and_passwords catalogues device_names sessions
tap_main "$@"
