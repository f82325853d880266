/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_ROUNDS_H
#define SELFTESTS_ROUNDS_H

#include <stdlib.h>

/* How often a long test repeats itself: in full, or a fifth of that if $TEST_SHORT is not empty. */
static inline int rounds(int full)
{
	const char *is_short = getenv("TEST_SHORT");

	return is_short && *is_short ? full / 5 : full;
}

#endif
