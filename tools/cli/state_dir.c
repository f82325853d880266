// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state_dir.h"

/* The XDG Base Directory Specification says to ignore a relative path. */
static const char *if_absolute(const char *path)
{
	return path && *path == '/' ? path : NULL;
}

static const char *find_home(void)
{
	const char *home = if_absolute(getenv("HOME"));
	const struct passwd *account = home ? NULL : getpwuid(geteuid());

	return account ? if_absolute(account->pw_dir) : home;
}

char *user_state_path(const char *name)
{
	const char *xdg = if_absolute(getenv("XDG_STATE_HOME")), *base = xdg ?: find_home();
	char *path;

	if (!base || asprintf(&path, "%s%s/%s", base, xdg ? "" : "/.local/state", name) < 0)
		return NULL;
	return path;
}

static void sync_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

void make_directory(const char *path, mode_t mode)
{
	char *copy, *parent;
	mode_t mask;

	if (!access(path, F_OK) || errno != ENOENT || !(copy = strdup(path)))
		return;
	parent = dirname(copy);
	make_directory(parent, mode);
	mask = umask(0);
	if (!mkdir(path, mode))
		sync_directory(parent);
	umask(mask);
	free(copy);
}
