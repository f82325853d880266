// SPDX-License-Identifier: MIT
/* usage: forbid setup|enter|register|none ERRNO|kill PROGRAM [ARGUMENT...] */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "filter.h"

static int find_call(const char *name)
{
	if (!strcmp(name, "setup"))
		return SYS_io_uring_setup;
	if (!strcmp(name, "enter"))
		return SYS_io_uring_enter;
	return !strcmp(name, "register") ? SYS_io_uring_register : -1;
}

static unsigned int find_verdict(const char *text)
{
	if (!strcmp(text, "kill"))
		return SECCOMP_RET_KILL_PROCESS;
	return SECCOMP_RET_ERRNO | strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
	if (argc > 3 && !filter_call(find_call(argv[1]), find_verdict(argv[2])))
		execv(argv[3], argv + 3);
	return 127;
}
