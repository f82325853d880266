/* SPDX-License-Identifier: MIT */
/*
 * The harness ends each test with _exit(), which LeakSanitizer does not see. Builds with ASan
 * include this first, so that a test fails if it leaks. A test's own children are not checked.
 */
#ifndef EMSTAR_SELFTESTS_LEAK_CHECK_H
#define EMSTAR_SELFTESTS_LEAK_CHECK_H

#include <sanitizer/lsan_interface.h>
#include <string.h>
#include <unistd.h>

static inline int leak_checked_status(int status, const char *caller)
{
	/* These end a TEST() and a TEST_F(). */
	if (strcmp(caller, "__run_test") != 0 && strstr(caller, "wrapper_") != caller)
		return status;

	return status ? status : __lsan_do_recoverable_leak_check();
}

#define _exit(status) _exit(leak_checked_status(status, __func__))

#endif
