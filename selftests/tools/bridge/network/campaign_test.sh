#!/bin/sh
# SPDX-License-Identifier: MIT
# A short run of the campaign. The broker is persistent if the seed is even.

. selftests/tap.sh

# campaign SEED
campaign() {
	selftests/tools/bridge/network/campaign/run --seed "$1" --hours 0.5 --minutes 30
}

nothing_is_miscounted_with_a_broker_that_forgets() {
	campaign 1
}

nothing_is_miscounted_with_a_persistent_broker() {
	campaign 2
}

tap_main nothing_is_miscounted_with_a_broker_that_forgets \
	nothing_is_miscounted_with_a_persistent_broker
