/* SPDX-License-Identifier: MIT */
/* Every case ends by showing that the supervisor stops well, leaks nothing and leaves nobody. */
#ifndef SELFTESTS_SUPERVISOR_FIXTURE_H
#define SELFTESTS_SUPERVISOR_FIXTURE_H

#include "kselftest_harness.h"
#include "rig.h"

#define ALL_READY "emstar: all modules are ready\n"

/* How long a case looks on to see that something does not happen. */
#define A_WHILE (250 * MS)

FIXTURE(run){};

FIXTURE_SETUP(run)
{
	rig_enter();
}

FIXTURE_TEARDOWN(run)
{
	if (__test_passed(_metadata)) {
		EXPECT_EQ(0, supervisor ? stop_with(SIGTERM) : 0);
		EXPECT_TRUE(eventually(nothing_is_left()));
	}
	rig_leave(!__test_passed(_metadata));
}

#endif
