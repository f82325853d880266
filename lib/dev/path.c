// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dev/abi.h"
#include "dev/path.h"

const char *emstar_root(void)
{
	const char *root = secure_getenv("EMSTAR_ROOT");

	return root && *root ? root : "/dev/emstar";
}

/* The result always contains a slash, so callers can rely on finding a parent directory. */
int emstar_path(const char *name, char *path, size_t size)
{
	const char *root = emstar_root();
	int len;

	if (!name || !*name)
		return -EINVAL;
	if (*name == '/')
		len = snprintf(path, size, "%s", name);
	else
		len = snprintf(path, size, "%s%s%s", root,
			       strrchr(root, '\0')[-1] == '/' ? "" : "/", name);
	return len >= 0 && (size_t)len < size ? 0 : -ENAMETOOLONG;
}

int emstar_path_check(const char *path)
{
	struct statfs fs;

	if (statfs(path, &fs))
		return -errno;
	return fs.f_type == EMSTAR_SUPER_MAGIC ? 0 : -ENOTTY;
}

bool emstar_path_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || strcmp(path, "/") == 0)
		return false;
	slash[slash == path] = '\0';
	return true;
}

int emstar_path_nearest(char *path)
{
	int err;

	do
		err = emstar_path_check(path);
	while ((err == -ENOENT || err == -ENOTDIR) && emstar_path_up(path));
	return err == -ENOENT ? -ENOTTY : err;
}

int emstar_mount_check(const char *name)
{
	char path[PATH_MAX];
	int err = emstar_path(name ? name : ".", path, sizeof(path));

	return err ? err : emstar_path_nearest(path);
}

int emstar_path_open_nearest(const char *name)
{
	char path[PATH_MAX];
	int fd, err = emstar_path(name ?: ".", path, sizeof(path)) ?: emstar_path_nearest(path);

	if (err)
		return err;
	do
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	while (fd < 0 && (errno == ENOTDIR || errno == ENOENT) && emstar_path_up(path));
	return fd < 0 ? -errno : fd;
}

/* Makes each component of @dir after the first @known bytes, which lie in an emstar mount. */
static int make_directories(char *dir, size_t known, mode_t mode)
{
	char *end = dir + known;
	char saved;

	/* The mount refuses names that start with a dot, but ".." could leave the mount first. */
	if (strstr(end, "/."))
		return -EINVAL;
	while (*end) {
		end = strchrnul(end + 1, '/');
		saved = *end;
		*end = '\0';
		if (mkdir(dir, mode) && errno != EEXIST)
			return -errno;
		*end = saved;
	}
	return 0;
}

int emstar_path_open_parent(const char *path, mode_t dir_mode, const char **leaf)
{
	char dir[PATH_MAX];
	size_t known;
	int err, fd;

	*leaf = strrchr(path, '/') + 1;
	snprintf(dir, sizeof(dir), "%.*s", (int)(*leaf - path), path);
	err = emstar_path_nearest(dir);
	if (err)
		return err;

	known = strlen(dir);
	snprintf(dir, sizeof(dir), "%.*s", (int)(*leaf - path), path);
	err = dir_mode ? make_directories(dir, known, dir_mode) : 0;
	if (err)
		return err;

	fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
