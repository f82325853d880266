#!/bin/sh
# SPDX-License-Identifier: MIT
# What of the supervisor needs a mount or root. The rest is in selftests/tools/supervisor/.

. selftests/tools/rig.sh

# supervise: the system on standard input. $server is the supervisor's pid.
supervise() {
	cat >"$tmp/system.ini"
	spawn emstar run "$tmp/system.ini" 2>"$tmp/log"
	server=$!
	wait_until test -c "$EMSTAR_ROOT/run/control"
}

# shows PATTERN: a line of run/status, in which one space stands for many.
shows() {
	tr -s ' ' <"$EMSTAR_ROOT/run/status" | grep -qx "$1"
}

pid_of() {
	awk -v name="$1" '$1 == name { print $3 }' "$EMSTAR_ROOT/run/status"
}

a_device_shows_readiness_and_is_never_opened() {
	supervise <<-'EOF'
		[fusion]
		exec = emstar serve status fusion/pose --connect gps/fix
		needs = gps
		[gps]
		exec = sleep 1000
		ready = device gps/fix
	EOF
	supervisor=$server
	wait_until shows 'gps starting [0-9]* 0 - -'
	shows 'NAME STATE PID RESTARTS EXIT LOG'
	shows 'fusion waiting - 0 - -'
	serve_value 1 gps/fix
	wait_until shows 'fusion ready [0-9]* 0 - .*'

	run emstar graph --json
	assert_contains "\"from\":$(pid_of fusion),\"to\":$server," "$out"
	assert_eq .refusals "$(cat /proc/"$supervisor"/fdinfo/* |
		awk '$1 == "emstar-device:" { name = $2 } $2 == "client" { print name }')"
	refuse 1 run/status emstar run "$tmp/system.ini"
	server=$supervisor
	stop TERM
	test ! -e "$EMSTAR_ROOT/run/status"
	test ! -e "$EMSTAR_ROOT/fusion/pose"
}

control_stops_starts_and_restarts() {
	supervise <<-'EOF'
		[base]
		exec = sleep 1000
		ready = started
		[top]
		exec = sleep 1000
		ready = started
		needs = base
	EOF
	wait_until shows 'top ready .*'
	top=$(pid_of top)
	expect '' emstar call run/control stop base
	wait_until shows 'base stopped - 0 signal:TERM -'
	kill -HUP "$server"
	wait_until has reloaded "$tmp/log"
	shows 'base stopped .*'
	shows "top ready $top 0 - -"

	printf 'restart top\r\n' >"$EMSTAR_ROOT/run/control"
	wait_until shows 'top ready [0-9]* 1 .*'
	shows 'base ready [0-9]* 1 .*'
	ended "$top"

	echo stop top >"$EMSTAR_ROOT/run/control"
	wait_until shows 'top stopped .*'
	echo start top >"$EMSTAR_ROOT/run/control"
	wait_until shows 'top ready [0-9]* 2 .*'
	refuse 1 "no module 'nobody'" emstar call run/control start nobody
	stop INT
}

control_answers_with_the_outcome() {
	mkfifo "$tmp/cue"
	supervise <<-'EOF'
		[lost]
		exec = /nonexistent
		[client]
		exec = sleep 1000
		needs = lost
		[setup]
		exec = sh -c 'test -e mended'
		restart = never
		[slow]
		exec = sh -c 'read -r _ <cue; exec emstar serve status slow/value'
		start-timeout = 1h
	EOF
	refuse 1 'lost: cannot run /nonexistent' emstar call run/control start lost
	refuse 1 'client is waiting for lost' emstar call run/control restart client
	expect '' emstar call run/control start lost wait=no
	expect '' emstar call run/control stop lost
	shows 'lost stopped .*'
	refuse 1 'setup: exited with status 1' emstar call run/control start setup
	# shellcheck disable=SC2016
	refuse 1 'Input/output error' bash -c 'echo start setup >"$EMSTAR_ROOT/run/control"'
	touch "$tmp/mended"
	expect '' emstar call run/control start setup
	shows 'setup done .*'

	refuse 1 'emstar: ' emstar call --timeout 0.2 run/control start slow
	spawn emstar call run/control restart slow 2>"$tmp/cancelled"
	caller=$!
	wait_until shows 'slow starting [0-9]* 1 .*'
	expect '' emstar call run/control stop slow
	finish "$caller"
	assert_eq 1 "$status"
	has 'slow: another command has stopped it' "$tmp/cancelled"

	spawn emstar call run/control start slow
	caller=$!
	# It outlasts the usual deadline of a request.
	sleep 5.5
	echo >"$tmp/cue"
	finish "$caller"
	assert_eq 0 "$status"
	shows 'slow ready .*'
	stop TERM
}

start_ends_when_a_need_keeps_crashing_after_it_is_ready() {
	supervise <<-'EOF'
		[flapping]
		exec = false
		ready = started
		[slow]
		exec = sleep 1000
		start-timeout = 1h
		[client]
		exec = sleep 1000
		needs = flapping slow
	EOF
	refuse 1 'client is waiting for flapping' emstar call --timeout 1m run/control start client
	stop TERM
}

the_last_table_shows_every_module_stopped() {
	supervise <<-'EOF'
		[a]
		exec = sleep 1000
		ready = started
	EOF
	wait_until shows 'a ready .*'
	exec 3<"$EMSTAR_ROOT/run/status"
	stop TERM
	assert_eq stopped "$(awk '$1 == "a" { print $2 }' <&3)"
	assert_eq 0 "$(grep -c unpublished "$tmp/log")"
}

a_module_never_waits_for_itself() {
	cat >"$tmp/boss" <<-'EOF'
		trap '' TERM
		emstar call run/control start worker || exit
		emstar call run/control start lost || echo refused >>outcomes
		[ -e again ] && exec emstar serve status boss/value
		touch again
		echo restart boss >"$EMSTAR_ROOT/run/control" && echo restarted >>outcomes
	EOF
	supervise <<-'EOF'
		[boss]
		exec = bash boss
		start-timeout = 1h
		stop-timeout = 1h
		[worker]
		exec = sleep 1000
		ready = started
		needs = boss
		[lost]
		exec = /nonexistent
		restart = never
	EOF
	wait_until shows 'worker ready .*'
	assert_eq 'refused restarted refused' "$(xargs <"$tmp/outcomes")"
	stop TERM
}

control_reloads_and_refuses_a_bad_file() {
	printf '[old]\nexec = sleep 1000\nready = started\n' >"$tmp/first"
	supervise <"$tmp/first"
	echo 'neds = a' >>"$tmp/system.ini"
	refuse 1 "system.ini:4: unknown key 'neds'" emstar call run/control reload
	sed s/old/new/ "$tmp/first" >"$tmp/system.ini"
	expect '' emstar call run/control reload
	shows 'new .*'
	test ! -e "$EMSTAR_ROOT/run/log/old"
	stop TERM
}

a_log_can_be_shown_with_its_times() {
	export TZ=UTC0
	begun=$(date +%FT%T)
	supervise <<-'EOF'
		[talk]
		exec = sh -c 'echo hello; exec sleep 1000'
		ready = started
	EOF
	run emstar watch --time --count 1 --timeout 60 run/log/talk
	assert_eq "+00:00 hello" "${out#????-??-??T??:??:??.???}"
	printf '%s\n' "$begun" "${out%%.*}" "$(date +%FT%T)" | sort -c
	assert_eq "${out#*+}" "$(emstar get --time run/log/talk | sed 's/.*+//')"
	stop TERM
}

a_module_gets_a_pipe_when_terminals_are_scarce() {
	most=$(cat /proc/sys/kernel/pty/max)
	echo 1 >/proc/sys/kernel/pty/max
	(
		# shellcheck disable=SC2064
		trap "echo $most >/proc/sys/kernel/pty/max; tap_end_case" EXIT
		supervise <<-'EOF'
			[a]
			exec = sh -c 'test -p /dev/stdout && echo piped; exec sleep 1000'
			ready = started
		EOF
		wait_until shows 'a ready .* piped'
		has 'a: its output is a pipe, and may come late' "$tmp/log"
		stop TERM
	)
}

# saves_across_restarts VALUE: a system with a heater of the supervisor's user, and of a number that
# has no account or home.
saves_across_restarts() {
	mkdir -p "$tmp/bin" "$tmp/lib"
	cp "$(dirname "$(command -v emstar)")"/../lib/libemstar.so.* "$tmp/lib/"
	cp "$(command -v heater)" "$tmp/bin/"
	for user in 0 54321; do
		printf '[heater]\nexec = bin/heater\nuser = %s\n' "$user" >"$tmp/first"
		supervise <"$tmp/first"
		wait_until shows 'heater ready .*'
		emstar set heater/target "$1"
		stop TERM
		supervise <"$tmp/first"
		wait_until shows 'heater ready .*'
		expect "$1" emstar get heater/target
		stop TERM
		rmdir "$EMSTAR_ROOT/heater"
	done
}

saved_options_need_no_setting_up() {
	chmod 1777 "$EMSTAR_ROOT"
	unset STATE_DIRECTORY XDG_STATE_HOME
	export HOME="$tmp/home"
	saves_across_restarts 25
	rm -r "/var/lib/emstar-run$tmp"

	# One that is set is used as it is, by every user.
	export STATE_DIRECTORY="$tmp/state"
	mkdir -m 777 "$tmp/state"
	saves_across_restarts 26
	assert_eq heater.target.option "$(ls "$tmp/state")"
}

a_log_outlasts_crashes_and_goes_with_its_module() {
	cat >"$tmp/talk" <<-'EOF'
		echo "life $$"
		printf 'last 100%%s' >&2
		exec sleep 1000
	EOF
	supervise <<-'EOF'
		[talk]
		exec = sh talk
		ready = started
	EOF
	wait_until shows 'talk ready [0-9]* 0 - life [0-9]*'
	first=$(pid_of talk)
	wait_until grep -q ^sleep "/proc/$first/cmdline"
	kill -USR1 "$first"
	wait_until shows 'talk ready \([0-9]*\) 1 signal:USR1 life \1'
	run emstar watch run/log/talk --count 3 --timeout 60
	assert_eq "life $first|last 100%s|life $(pid_of talk)|" "$(tr '\n' '|' <"$tmp/out")"

	printf '[lost]\nexec = /nonexistent\nrestart = never\n' >"$tmp/system.ini"
	kill -HUP "$server"
	wait_until shows 'lost failed - 0 error .*/nonexistent.*'
	assert_contains /nonexistent "$(emstar get run/log/lost)"
	wait_until test ! -e "$EMSTAR_ROOT/run/log/talk"
	stop TERM
}

a_module_runs_as_its_user_and_ends_with_the_supervisor() {
	supervise <<-'EOF'
		[guest]
		exec = sh -c 'echo $(id -u) $(id -G) $USER; exec sleep 1000'
		ready = started
		user = nobody
	EOF
	wait_until shows 'guest ready [0-9]* 0 - 65534 65534 nobody'
	guest=$(pid_of guest)
	kill -KILL "$server"
	wait_until ended "$guest"
}

two_sections_run_one_program_under_their_own_names() {
	supervise <<-'EOF'
		[left]
		exec = skeleton
		[right]
		exec = skeleton
	EOF
	wait_until has 'all modules are ready' "$tmp/log"
	test -c "$EMSTAR_ROOT/left/status"
	test -c "$EMSTAR_ROOT/right/status"
	test -c "$EMSTAR_ROOT/right/log"
	stop TERM
}

# flooded_past NUMBER: run/status has a later line of the flood.
flooded_past() {
	awk -v mark="$1" '$1 == "flood" && $6 > mark { found = 1 } END { exit !found }' \
		"$EMSTAR_ROOT/run/status"
}

memory_of() {
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$1/status"
}

a_flood_costs_no_memory_and_holds_up_no_device() {
	cat >"$tmp/system.ini" <<-'EOF'
		[flood]
		exec = awk 'BEGIN { for (;;) printf "%d %01000d\n", ++n, 0 }'
		ready = started
		[quiet]
		exec = sh -c 'echo hello; exec sleep 1000'
		ready = started
	EOF
	spawn emstar run "$tmp/system.ini" 2>/dev/null
	server=$!
	wait_until test -c "$EMSTAR_ROOT/run/control"
	# A reader that never reads.
	exec 7<"$EMSTAR_ROOT/run/log/flood"
	wait_until flooded_past 1000
	kib=$(memory_of "$server")
	mark=$(awk '$1 == "flood" { print $6 }' "$EMSTAR_ROOT/run/status")

	wait_until shows 'quiet ready [0-9]* 0 - hello'
	expect '' emstar call run/control restart quiet
	wait_until shows 'quiet ready [0-9]* 1 .*'
	wait_until flooded_past $((mark + 4000))
	grown=$(($(memory_of "$server") - kib))
	[ "$grown" -lt 1024 ] || fail "it grew by $grown KiB"

	expect '' emstar call run/control stop flood
	wait_until shows 'flood stopped .*'
	# The log has whole lines, in order, and only the latest. The signal may cut the last.
	emstar watch run/log/flood --count 32 --timeout 60 >"$tmp/kept"
	assert_eq 32 "$(awk -v mark="$mark" 'NR == 1 { first = $1 }
		first > mark && $1 == first + NR - 1 && length($2) == 1000 { whole++ }
		END { print whole }' "$tmp/kept")"
	expect "$(printf 'hello\nhello')" emstar watch run/log/quiet --count 2 --timeout 60
	stop TERM
}

control_refuses_commands_while_the_system_stops() {
	mkfifo "$tmp/cue"
	cat >"$tmp/linger" <<-'EOF'
		trap 'read -r _ <cue; exit' TERM
		echo trapped
		sleep 1000 &
		wait
	EOF
	supervise <<-'EOF'
		[base]
		exec = sleep 1000
		ready = started
		[slow]
		exec = sh linger
		ready = started
		needs = base
		stop-timeout = 1h
	EOF
	wait_until shows 'slow ready [0-9]* 0 - trapped'
	base=$(pid_of base)
	kill -TERM "$server"
	wait_until shows 'slow stopping .*'

	for verb in start stop restart; do
		refuse 1 'the system is stopping' emstar call run/control "$verb" base
	done
	# A plain writer sees only the errno, ESHUTDOWN.
	# shellcheck disable=SC2016
	refuse 1 'after transport endpoint shutdown' \
		bash -c 'echo start base >"$EMSTAR_ROOT/run/control"'
	shows "base ready $base 0 - -"

	echo >"$tmp/cue"
	finish "$server"
	assert_eq 0 "$status"
	ended "$base"
}

tap_main start_ends_when_a_need_keeps_crashing_after_it_is_ready \
	a_device_shows_readiness_and_is_never_opened control_stops_starts_and_restarts \
	the_last_table_shows_every_module_stopped \
	control_answers_with_the_outcome a_module_never_waits_for_itself \
	control_reloads_and_refuses_a_bad_file a_log_can_be_shown_with_its_times \
	a_module_gets_a_pipe_when_terminals_are_scarce \
	saved_options_need_no_setting_up a_log_outlasts_crashes_and_goes_with_its_module \
	a_module_runs_as_its_user_and_ends_with_the_supervisor \
	two_sections_run_one_program_under_their_own_names \
	a_flood_costs_no_memory_and_holds_up_no_device \
	control_refuses_commands_while_the_system_stops
