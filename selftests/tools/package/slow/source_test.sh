#!/bin/sh
# SPDX-License-Identifier: MIT
# The source that is installed with the simulator is complete.

. selftests/tap.sh

unset MFLAGS MAKELEVEL

it_builds_a_simulator_that_works() {
	MAKEFLAGS=-j$(nproc)
	export MAKEFLAGS
	make -s install PREFIX="$tmp" SIM=1 MAN=0
	cd "$tmp/src/emstar-sim"
	sed -n 's/^    //p' SOURCE.md | sh -e >"$tmp/log"
	cp linux/linux linux/emstar/emstar.ko "$tmp/libexec/emstar"
	"$tmp/bin/emstar" sim emstar doctor
}

tap_main it_builds_a_simulator_that_works
