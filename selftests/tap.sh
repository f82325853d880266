# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Tests in shell, for any POSIX sh. A script is run from the top of the checkout. It defines a
# function for each case, and ends with
#
#	tap_main first_case second_case ...
#
# A case runs in a subshell under `set -eu`, with an empty folder of its own in $tmp.

# fail MESSAGE...: ends the case.
fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# run COMMAND...: sets $status, $out and $err. The exact bytes are in $tmp/out and $tmp/err.
# shellcheck disable=SC2034
run() {
	status=0
	"$@" >"$tmp/out" 2>"$tmp/err" || status=$?
	out=$(cat "$tmp/out")
	err=$(cat "$tmp/err")
}

# assert_status EXPECTED: of the last run.
assert_status() {
	[ "$status" = "$1" ] || fail "expected exit status $1, got $status: $out $err"
}

# assert_eq EXPECTED ACTUAL
assert_eq() {
	[ "$1" = "$2" ] || fail "expected '$1', got '$2'"
}

# assert_contains PART TEXT
assert_contains() {
	case $2 in
	*"$1"*) ;;
	*) fail "expected '$1' in '$2'" ;;
	esac
}

# wait_until COMMAND...: tries it until it succeeds, for half a minute at least.
wait_until() {
	tap_tries=600
	until "$@"; do
		tap_tries=$((tap_tries - 1))
		[ "$tap_tries" -gt 0 ] || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

# spawn COMMAND...: starts it in the background, as $!, to be killed when the case ends.
# Unlike a bare &, it passes on the standard input.
spawn() {
	{ "$@" <&9 9<&- & } 9<&0
	tap_children="$tap_children $!"
}

tap_end_case() {
	for tap_child in $tap_children; do
		kill -KILL "$tap_child" 2>/dev/null || :
		wait "$tap_child" 2>/dev/null || :
	done
}

# tap_main CASE...: runs them, or only those that $TAP_ONLY names. It fails if one of them does.
tap_main() {
	# shellcheck disable=SC2086
	[ -z "${TAP_ONLY-}" ] || set -- $TAP_ONLY
	set +e
	tap_dir=$(mktemp -d) || exit
	chmod 755 "$tap_dir"
	tap_number=0 tap_status=0
	printf 'TAP version 13\n1..%d\n' $#

	for tap_case; do
		tap_number=$((tap_number + 1))
		tmp=$tap_dir/$tap_number
		mkdir "$tmp"
		# Not as the condition of the if, where the shell would ignore set -e.
		(
			set -eu
			tap_children=
			trap tap_end_case EXIT
			"$tap_case"
		) >"$tap_dir/log" 2>&1 </dev/null
		tap_result=$?
		if [ "$tap_result" = 0 ]; then
			echo "ok $tap_number $tap_case"
		else
			awk '{ print "# " $0 }' "$tap_dir/log"
			echo "not ok $tap_number $tap_case"
			tap_status=1
		fi
	done

	rm -rf "$tap_dir"
	return "$tap_status"
}
