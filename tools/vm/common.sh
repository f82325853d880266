# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the host's scripts share: where things are, and how to tell the user.

set -euo pipefail
shopt -s inherit_errexit nullglob

top=$(realpath "${BASH_SOURCE[0]%/*}/../..")
# shellcheck disable=SC2034
vm=$top/tools/vm cache=${XDG_CACHE_HOME:-$HOME/.cache}/emstar

# depmod and modprobe are not on an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# submake ARG...: a make that takes no flags or variables from one that may have started us.
submake() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL make -j"$(nproc)" "$@"
}

# progress WHAT: copies its input to the output, and says now and then that WHAT goes on.
progress() {
	local line start=$SECONDS next=$((SECONDS + 30))

	while IFS= read -r line; do
		printf '%s\n' "$line"
		if ((SECONDS >= next)); then
			say "$1, $((SECONDS - start)) s: ${line:0:60}"
			next=$((SECONDS + 30))
		fi
	done
}

# step WHAT COMMAND...: runs something long, whose output matters only if it fails.
step() {
	local what=$1 log

	shift
	say "$what"
	log=$("$@" 2>&1 </dev/null | progress "$what") && return
	tail -n 40 <<<"$log" >&2
	die "failed: $what"
}

# The code name of this Debian release; nothing on another system.
debian_release() {
	# shellcheck disable=SC1091
	(. /etc/os-release && [[ $ID == debian ]] && echo "${VERSION_CODENAME:-sid}") || :
}

# programs BUILD FOLDER...: the test programs of these folders of selftests/.
programs() {
	local folder source

	for folder in "${@:2}"; do
		for source in selftests/"$folder"/*_test.c; do
			echo "$1/${source%.c}"
		done
	done
}
