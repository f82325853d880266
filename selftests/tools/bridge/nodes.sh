# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Two nodes and a broker. $EMSTAR_ROOT is the mount of the node "car", and $home that of the importer.

. selftests/tools/rig.sh
. selftests/lib/mqtt/broker.sh

home=$(mktemp -d) && mount -t emstar emstar "$home" || exit
trap 'umount -l "$EMSTAR_ROOT" "$home" && rmdir "$EMSTAR_ROOT" "$home"' EXIT
car=$home/nodes/car

# start_export ARGUMENT...: $exporter is its pid, and $tmp/export its messages.
# shellcheck disable=SC2034,SC2154
start_export() {
	spawn emstar bridge export --broker "$address" --node car "$@" 2>>"$tmp/export"
	exporter=$!
}

# shellcheck disable=SC2034
start_import() {
	spawn env EMSTAR_ROOT="$home" emstar bridge import --broker "$address" --node car "$@" \
		2>>"$tmp/import"
	importer=$!
}

# shows VALUE NAME: of an imported status, which may appear just after the read.
shows() {
	rig_value='(unread)'
	{ IFS= read -r rig_value <"$car/$2" || :; } 2>/dev/null
	[ -c "$car/$2" ] && [ "$rig_value" = "$1" ]
}

# appear NAME...
appear() {
	for rig_name; do
		wait_until test -c "$car/$rig_name"
	done
}

# put VALUE NAME: writes to one of the car's own devices.
put() {
	printf '%s\n' "$1" >"$EMSTAR_ROOT/$2"
}

# retained_are TOPICS: on the car's devices, in one line. The marker comes after all that is retained.
retained_are() {
	mqtt pub -r -q 1 -t marker -m end
	mqtt sub -t 'emstar/#' -t marker -F %t -C $(($(echo "$1" | wc -w) + 1)) >"$tmp/topics"
	[ "$(LC_ALL=C sort "$tmp/topics" | tr '\n' ' ')" = "${1:+$1 }marker " ]
}
