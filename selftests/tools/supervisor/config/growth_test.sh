#!/bin/sh
# SPDX-License-Identifier: MIT
# How the work of `emstar run` grows with the file, in instructions, which Valgrind counts.

. selftests/tap.sh

# Valgrind cannot run what is built with ASan.
plain=build/bin/emstar

# instructions FILE: sets $count, and what run sets.
instructions() {
	run valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file="$tmp/counts" \
		"$plain" run --check "$1"
	count=$(sed -n 's/^summary: //p' "$tmp/counts")
}

# A chain that runs against the file, and a module that needs all of it. The names begin alike.
write_system() {
	awk -v count="$1" 'BEGIN {
		name = "temperature-sensor-%05d"
		for (i = 1; i < count; i++)
			printf "[" name "]\nexec = ./sensor\nneeds = " name "\n", i, i + 1
		printf "[" name "]\nexec = ./sensor\n[all]\nexec = ./all\nneeds =", count
		for (i = 1; i <= count; i++)
			printf " " name, i
	}' >"$tmp/$1.ini"
}

ten_times_the_modules_take_ten_times_the_work() {
	write_system 1000
	write_system 10000
	instructions "$tmp/1000.ini"
	assert_status 0
	small=$count
	instructions "$tmp/10000.ini"
	assert_status 0
	assert_eq 10001 "$(wc -l <"$tmp/out")"
	echo "$small and $count instructions"
	[ "$count" -lt $((12 * small)) ] || fail 'the work grows faster than the file'
}

# supervise COUNT: sets $count for the supervisor alone, which starts a chain of that many steps.
supervise() {
	awk -v count="$1" 'BEGIN {
		for (i = 1; i <= count; i++)
			printf "[m%d]\nexec = /bin/true\nrestart = never\nneeds = %s\n", i,
				(i > 1 ? "m" (i - 1) : "")
	}' >"$tmp/chain.ini"
	rm -f "$tmp/log"
	spawn env EMSTAR_ROOT="$tmp" XDG_STATE_HOME="$tmp" valgrind --tool=cachegrind \
		--cache-sim=no --cachegrind-out-file="$tmp/counts.%p" "$plain" run "$tmp/chain.ini" \
		2>"$tmp/log"
	supervisor=$!
	for step in $(seq 10 10 "$1"); do
		wait_until grep -qs "m$step: exited" "$tmp/log"
	done
	kill "$supervisor"
	wait "$supervisor"
	count=$(sed -n 's/^summary: //p' "$tmp/counts.$supervisor")
}

a_start_takes_the_same_work_in_a_larger_system() {
	supervise 10
	least=$count
	supervise 30
	small=$(((count - least) / 20))
	supervise 150
	large=$(((count - least) / 140))
	echo "$small and $large instructions a module"
	[ "$large" -lt $((small * 5 / 4)) ] || fail 'the work grows faster than the system'
}

a_file_past_the_limit_is_not_read() {
	truncate -s 17M "$tmp/large.ini"
	instructions "$tmp/missing.ini"
	least=$count
	instructions "$tmp/large.ini"
	assert_contains 'too large' "$err"
	[ "$count" -lt $((least + 50000)) ] || fail "$count instructions, and $least with no file"
}

tap_main ten_times_the_modules_take_ten_times_the_work \
	a_start_takes_the_same_work_in_a_larger_system a_file_past_the_limit_is_not_read
