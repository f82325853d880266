/* SPDX-License-Identifier: MIT */
/* The harness ends each test with _exit(), which would lose its counts. This is included first. */
#if !defined(EMSTAR_SELFTESTS_COVERAGE_DUMP_H) && !defined(__ASSEMBLER__)
#define EMSTAR_SELFTESTS_COVERAGE_DUMP_H

#include <unistd.h>

void __gcov_dump(void);

#define _exit(status) (__gcov_dump(), _exit(status))

#endif
