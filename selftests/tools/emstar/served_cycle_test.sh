#!/bin/sh
# SPDX-License-Identifier: MIT
# A server answers for its commands. Their deadlines are far off, so only a refusal ends a circle.
# shellcheck disable=SC2016

. selftests/tools/rig.sh

# serve_command NAME COMMAND...
serve_command() {
	name=$1
	shift
	serve request "$name" --jobs 1 --timeout 1h -- "$@"
}

commands_that_call_each_other_are_refused_with_the_path() {
	serve_command a emstar call b x
	a=$server
	serve_command b emstar call a x
	path="b -> a -> b (b[$server] needs a for a child, a[$a] needs b for a child)"
	refuse 1 "cannot open a: that would close a dependency cycle: $path" emstar call a x
	has "emstar: cannot open a: that would close a dependency cycle: $path" "$tmp/log"
	run emstar graph
	assert_contains "\`- a -> a[$a] (refused)" "$out"
	run emstar doctor
	assert_status 1

	# b's command is now allowed to open a, but the cycle is still there.
	refuse 1 'cycle: a -> b -> a (' emstar call b x
	assert_eq 'exited exited' "$(cut -f9 "$EMSTAR_ROOT/.refusals" | sed 1d | xargs)"
}

# The shell cannot know the cycle, so the server reports it.
a_grandchild_is_refused_and_its_server_tells_the_path() {
	serve_command c sh -c 'true; sh -c "echo x >$EMSTAR_ROOT/d"; exit $?'
	c=$server
	serve_command d sh -c 'true; timeout 1h sh -c "echo x >$EMSTAR_ROOT/c"; exit $?'
	path="d -> c -> d (d[$server] needs c for a child, c[$c] needs d for a child)"
	refuse 1 "cannot open c: that would close a dependency cycle: $path" emstar call c x
	has 'Resource deadlock avoided' "$tmp/log"
	grep '^emstar: d: sh exited with status 2; ' "$tmp/log" | has "$path" -
}

# The job starts its call only once its parent, a subshell, has exited.
an_orphan_in_the_commands_process_group_is_refused_too() {
	mkfifo "$tmp/orphaned"
	serve_command i sh -c 'reply=$( ( (read -r _ <"$0"; emstar call j x) & ); echo >"$0")
		[ -n "$reply" ]' "$tmp/orphaned"
	serve_command j emstar call i x
	refuse 1 'cycle: j -> i -> j (' emstar call i x
}

a_command_cannot_call_its_own_server() {
	serve_command e sh -c 'echo x >"$EMSTAR_ROOT/e"; echo carried on'
	expect 'carried on' emstar call e x
	has "cycle: e -> e (e[$server] needs e for a child); a server's child cannot" "$tmp/log"
}

a_request_on_an_inherited_fd_counts_too() {
	serve_command f sh -c 'echo x >"$EMSTAR_ROOT/g"'
	exec 5>"$EMSTAR_ROOT/f"
	serve_command g sh -c 'echo x >&5'
	exec 5>&-
	refuse 1 'cycle: f -> g -> f (' emstar call g x
}

a_later_failure_is_not_blamed_on_a_cycle() {
	serve_command h sh -c 'read -r what; [ "$what" = again ] && echo x >"$EMSTAR_ROOT/h"'
	refuse 1 'cycle: h -> h (' emstar call h again
	refuse 1 'sh exited with status 1
' emstar call h other
}

a_command_may_read_a_status_whose_server_depends_on_its_own() {
	serve_command reader sh -c 'cat "$EMSTAR_ROOT/state"; emstar get state'
	serve_value 7 state --connect reader
	wait_until has "reader	1	$server	" "$EMSTAR_ROOT/.connections"
	expect '7
7' emstar call reader x
}

the_dependency_ends_with_the_command() {
	mkfifo "$tmp/go"
	serve_command inner sh -c 'read -r what; [ "$what" = wait ] || exec emstar call outer now
		read -r _ <"$0"' "$tmp/go"
	inner=$server
	serve_command outer sh -c 'read -r what; [ "$what" = now ] || emstar call inner wait'
	spawn emstar call outer later
	caller=$!
	wait_until has "inner	1	" "$EMSTAR_ROOT/.requests"
	run emstar graph
	assert_contains "\`- inner -> inner[$inner] (for a child)" "$out"
	run emstar graph --json
	assert_contains "\"from\":$server,\"to\":$inner,\"device\":\"inner\",\"connections\":1,\
\"passive\":false,\"for_child\":true" "$out"

	echo >"$tmp/go"
	finish "$caller"
	assert_eq 0 "$status"
	expect '' emstar call inner back
}

a_daemon_may_call_the_server_once_the_command_has_ended() {
	mkfifo "$tmp/start"
	serve_command starter sh -c 'read -r what; [ "$what" = start ] || exec echo called back
		setsid sh -c ": >$0/left; read -r _ <$0/start; emstar call starter x >$0/reply" &
		until [ -e "$0/left" ]; do sleep 0.01; done' "$tmp"
	expect '' emstar call starter start
	echo >"$tmp/start"
	wait_until has 'called back' "$tmp/reply" 2>/dev/null
}

tap_main commands_that_call_each_other_are_refused_with_the_path \
	a_grandchild_is_refused_and_its_server_tells_the_path a_command_cannot_call_its_own_server \
	an_orphan_in_the_commands_process_group_is_refused_too \
	a_request_on_an_inherited_fd_counts_too a_later_failure_is_not_blamed_on_a_cycle \
	a_command_may_read_a_status_whose_server_depends_on_its_own \
	the_dependency_ends_with_the_command a_daemon_may_call_the_server_once_the_command_has_ended
