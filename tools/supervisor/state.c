// SPDX-License-Identifier: MIT
/*
 * Chooses and makes the directories in which modules save their options. If one cannot be made, the
 * modules still start, since most have nothing to save. A write to a saved option then fails with
 * the cause.
 */

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <emstar/device.h>

#include "state.h"

#define DEFAULT_ROOT "/dev/emstar"

static void sync_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

/*
 * Makes the directory and its missing parents with exactly @mode, and syncs each so that it
 * survives a power cut.
 */
static void make_directory(const char *path, mode_t mode)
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

/*
 * Returns the path that identifies this system below a state directory, or NULL. It is the absolute
 * path of the system file, followed by that of the mount unless that is the default. Symbolic links
 * in the file's path are not resolved, so that options survive when a link is switched to another
 * release.
 */
static char *system_subpath(const char *path)
{
	char root[PATH_MAX], *name, *cwd = *path == '/' ? strdup("") : get_current_dir_name();
	const char *mount = realpath(emstar_root(), root) ?: emstar_root();

	if (!cwd || asprintf(&name, "%s%s%s%s", cwd, *cwd ? "/" : "", path,
			     strcmp(mount, DEFAULT_ROOT) ? mount : "") < 0)
		name = NULL;
	free(cwd);
	if (!name)
		return NULL;
	/* $STATE_DIRECTORY is a list separated by colons, so a path in it cannot contain one. */
	for (char *colon = name; (colon = strchr(colon, ':'));)
		*colon = '%';
	return name;
}

static char *join(const char *base, const char *middle, const char *name)
{
	char *path;

	return asprintf(&path, "%s%s%s", base, middle, name) < 0 ? NULL : path;
}

static char *make_default(const char *name)
{
	const char *xdg = if_absolute(getenv("XDG_STATE_HOME")), *home = xdg ? NULL : find_home();
	char *path = xdg  ? join(xdg, "/emstar/systems", name) :
		     home ? join(home, "/.local/state/emstar/systems", name) :
			    join(SHARED_BASE, "", name);

	if (path)
		make_directory(path, xdg || home ? 0700 : 0755);
	return path;
}

int state_init(struct state *state, const char *path)
{
	const char *given = getenv("STATE_DIRECTORY") ?: "";
	char *name = system_subpath(path);
	bool is_given = given[strspn(given, ":")];

	if (!name)
		return -ENOMEM;
	state->directory = is_given ? strdup(given) : make_default(name);
	state->for_users = is_given ? strdup("") : join(SHARED_BASE, "", name);
	free(name);
	return state->directory && state->for_users ? 0 : -ENOMEM;
}

void state_release(struct state *state)
{
	free(state->directory);
	free(state->for_users);
}

/*
 * The directory never depends on what is writable at the moment. If it did, a restart could choose
 * another one and lose the saved options.
 */
int state_give_to_user(const struct state *state, uid_t uid)
{
	char path[PATH_MAX];

	if (!*state->for_users || uid == geteuid())
		return 0;
	errno = ENAMETOOLONG;
	if (snprintf(path, sizeof(path), "%s/user-%u", state->for_users, uid) >= PATH_MAX)
		return -1;
	make_directory(state->for_users, 0755);
	make_directory(path, 0700);
	(void)!lchown(path, uid, getgid());
	return setenv("STATE_DIRECTORY", path, 1);
}
