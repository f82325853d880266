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
	spawn env STATE_DIRECTORY="$tmp/state" emstar bridge export --broker "$address" --node car "$@" \
		2>>"$tmp/export"
	exporter=$!
}

# shellcheck disable=SC2034
start_import() {
	spawn env STATE_DIRECTORY="$tmp/state" EMSTAR_ROOT="$home" \
		emstar bridge import --broker "$address" --node car "$@" 2>>"$tmp/import"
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

# follow NAME: a reader of an imported stream that outlasts its restarts. $reader is its pid.
# shellcheck disable=SC2034
follow() {
	spawn emstar watch --json "$car/$1" >"$tmp/events"
	reader=$!
}

# account: what that reader has had, in one line: each record, and -N for a loss of N.
account() {
	sed -n 's/.*"event":"record","value":"\([^"]*\)".*/\1/p
		s/.*"event":"lost","count":\([0-9]*\).*/-\1/p' "$tmp/events" | paste -sd ' '
}

account_is() {
	[ "$(account)" = "$1" ]
}

# put_each NAME VALUE...
put_each() {
	rig_name=$1
	shift
	for rig_record; do
		put "$rig_record" "$rig_name"
	done
}

# health_has export|import LINE
health_has() {
	if [ "$1" = export ]; then
		grep -qx "$2" "$EMSTAR_ROOT/bridge/car/export"
	else
		grep -qx "$2" "$home/bridge/car/import"
	fi
} 2>/dev/null

# age_of NAME: in whole seconds, of an imported status.
age_of() {
	EMSTAR_ROOT=$home emstar ls --json "nodes/car/$1" | sed 's/.*"age_ns":\([0-9]*\).*/\1/' |
		awk '{ printf "%d\n", $1 / 1e9 }'
}

# configure LINE...: settings for the next broker.
configure() {
	printf '%s\n' "$@" >"$tmp/extra.conf"
}
