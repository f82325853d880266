#!/bin/sh
# SPDX-License-Identifier: MIT
# A short round of each random part of the torture.

. selftests/tap.sh
. selftests/torture/round.sh

actors_keep_to_the_model() { torture model; }
abusers_harm_no_one() { torture abuse; }
lent_priorities_come_back() { torture priorities; }

tap_main actors_keep_to_the_model abusers_harm_no_one lent_priorities_come_back
