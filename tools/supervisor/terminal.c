// SPDX-License-Identifier: MIT
/*
 * Pseudo-terminals for the output of modules. C, Python and most other languages flush each line to
 * a terminal at once, but buffer what goes to a pipe.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "supervisor.h"

#define KERNEL_DEFAULT_MAX 4096

/* Uses at most half of the machine's terminals, to leave some for logins and other programs. */
static long terminal_limit(void)
{
	FILE *file = fopen("/proc/sys/kernel/pty/max", "re");
	long max = KERNEL_DEFAULT_MAX;
	char text[32];

	if (file && fgets(text, sizeof(text), file))
		max = strtol(text, NULL, 10);
	if (file)
		fclose(file);
	return max / 2;
}

/* The kernel gives each terminal the lowest free number, so the number shows how many are used. */
static int check_number(int master)
{
	unsigned int number;

	if (ioctl(master, TIOCGPTN, &number))
		return -1;
	errno = ENOSPC;
	return (long)number < terminal_limit() ? 0 : -1;
}

/* Bytes pass unchanged: no CR is added, and nothing is echoed. */
static int make_raw(int master)
{
	struct termios settings;

	if (tcgetattr(master, &settings))
		return -1;
	cfmakeraw(&settings);
	return tcsetattr(master, TCSANOW, &settings);
}

int terminal_open(int ends[2])
{
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), err;

	if (master < 0)
		return -errno;
	if (!check_number(master) && !unlockpt(master) && !make_raw(master)) {
		ends[0] = master;
		ends[1] = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
		if (ends[1] >= 0)
			return 0;
	}
	err = -errno;
	close(master);
	return err;
}
