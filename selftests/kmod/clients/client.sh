#!/bin/sh
# SPDX-License-Identifier: MIT
# usage: client.sh VERB DEVICE [TEXT]

get() {
	cat "$1"
}

follow_status() {
	tail -n +1 -f "$1"
}

follow_stream() {
	while IFS= read -r line; do
		printf '%s\n' "$line"
	done <"$1"
}

put() {
	printf '%s\n' "$2" >"$1"
}

call() {
	{ printf '%s\n' "$2" >&3 && cat <&3; } 3<>"$1"
}

"$@"
