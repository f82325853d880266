#!/bin/sh
# SPDX-License-Identifier: MIT
# What "emstar bridge" says before it has a mount or a broker.

. selftests/tap.sh

# says STATUS MESSAGE ARGUMENT...
says() {
	expected=$1 message=$2
	shift 2
	run env EMSTAR_ROOT="$tmp" emstar bridge "$@"
	assert_status "$expected"
	assert_contains "$message" "$out$err"
}

there_is_help() {
	assert_contains '  bridge ' "$(emstar --help)"
	says 0 '  import ' --help
	says 0 '--allow-calls PATTERN' export --help
	says 0 '--grace TIME' import --help
}

wrong_usage_is_named() {
	says 2 'a direction is missing'
	says 2 "unknown direction 'smuggle'" smuggle
	says 2 '--broker is missing' import --node a
	says 2 '--node is missing' import --broker b
	says 2 'a pattern is missing' export -b b -n a
	says 2 "'/dev/emstar/a' is not a pattern that is relative" export -b b -n a /dev/emstar/a
	says 2 "unexpected argument 'gps'" import -b b -n a gps
	for node in .. a/b ''; do
		says 2 "not '$node'" import -b b -n "$node"
	done
}

a_missing_mount_is_named() {
	says 1 'mount -t emstar' export -b 127.0.0.1:18830 -n a b
	says 1 'mount -t emstar' import -b 127.0.0.1:18830 -n a
}

tap_main there_is_help wrong_usage_is_named a_missing_mount_is_named
