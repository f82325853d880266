// SPDX-License-Identifier: MIT
/*
 * Chooses and makes the directories in which modules save their options. If one cannot be made, the
 * modules still start, since most have nothing to save. A write to a saved option then fails with
 * the cause.
 */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <emstar/device.h>

#include "cli/state_dir.h"
#include "state.h"

#define DEFAULT_ROOT "/dev/emstar"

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

static char *join(const char *base, const char *name)
{
	char *path;

	return asprintf(&path, "%s%s", base, name) < 0 ? NULL : path;
}

static char *make_default(const char *name)
{
	char *own = user_state_path("emstar/systems"), *path = join(own ?: SHARED_BASE, name);

	if (path)
		make_directory(path, own ? 0700 : 0755);
	free(own);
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
	state->for_users = is_given ? strdup("") : join(SHARED_BASE, name);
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
