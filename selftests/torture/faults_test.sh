#!/bin/sh
# SPDX-License-Identifier: MIT
# The part of the torture that needs the debug kernel.

. selftests/tap.sh
. selftests/torture/round.sh

each_fault_fails_cleanly() { torture faults; }

tap_main each_fault_fails_cleanly
