// SPDX-License-Identifier: MIT
/* `emstar run` starts a system. Its modules do as little as can be, so the cost is the supervisor's. */

#include "growth.h"

#define SYSTEM_FILE "/tmp/bench-system.ini"

int64_t start_system(void)
{
	FILE *file = fopen(SYSTEM_FILE, "we");
	int64_t start;

	check(file);
	for (long i = 0; i < size; i++)
		fprintf(file, "[module%ld]\nexec = sleep 100000\nready = started\n", i);
	check(!fclose(file));

	start = cpu_time();
	await_line(start_command("run", SYSTEM_FILE), "all modules are ready");
	return cpu_time() - start;
}
