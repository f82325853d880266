#!/bin/sh
# SPDX-License-Identifier: MIT
# serve --connect, and the graph that it makes.

. selftests/tools/rig.sh

connections_are() {
	[ "$(wc -l <"$EMSTAR_ROOT/.connections")" = $(($1 + 1)) ]
}

a_server_cannot_connect_to_itself() {
	refuse 1 'cycle: self -> self (' emstar serve request self --connect self -- cat
	assert_contains 'needs self' "$err"
	[ ! -e "$EMSTAR_ROOT/self" ] || fail 'the device was left behind'
}

a_cycle_is_refused_with_its_path() {
	spawn emstar serve status logger --connect fusion 2>"$tmp/refusal"
	logger=$!
	serve request gps --connect logger -- cat
	gps=$server
	wait_until connections_are 1

	# The last two edges race. While logger is stopped, it is the one that loses.
	kill -STOP "$logger"
	serve status fusion --connect gps
	wait_until connections_are 2
	kill -CONT "$logger"
	finish "$logger"
	assert_eq 1 "$status"
	assert_contains "cycle: logger -> fusion -> gps -> logger (logger[$logger] needs fusion, \
fusion[$server] needs gps, gps[$gps] needs logger)" "$(cat "$tmp/refusal")"
}

a_diamond_is_a_tree_with_each_branch_once() {
	serve status leaf
	leaf=$server
	serve status base -c leaf
	base=$server
	serve status left -c base
	left=$server
	serve request right -c base -- cat
	right=$server
	serve status top -c right -c left -c left
	wait_until connections_are 6
	expect "top[$server] serves top
|- left -> left[$left]
|  \`- base -> base[$base]
|     \`- leaf -> leaf[$leaf]
\`- right -> right[$right]
   \`- base -> base[$base] (see above)" emstar graph
}

passive_statuses_may_watch_each_other() {
	serve status a --passive --connect b
	a=$server
	serve status b --passive --connect a
	wait_until connections_are 2
	expect "a[$a] serves a
\`- b -> b[$server] (passive)
b[$server] serves b
\`- a -> a[$a] (passive)" emstar graph
}

a_connection_comes_back_after_a_restart() {
	serve status user --connect base
	serve status base
	wait_until connections_are 1
	stop TERM
	connections_are 0
	serve status base
	wait_until connections_are 1
}

# The refusals come last, since the graph shows them for a minute.
tap_main a_diamond_is_a_tree_with_each_branch_once passive_statuses_may_watch_each_other \
	a_connection_comes_back_after_a_restart a_server_cannot_connect_to_itself \
	a_cycle_is_refused_with_its_path
