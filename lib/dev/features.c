// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include <emstar/log.h>

#include "dev/features.h"
#include "dev/path.h"

int emstar_feature_check_named(int fd, uint64_t feature, const char *name)
{
	uint64_t features = 0;
	int err = emstar_ioctl(fd, EMSTAR_IOC_FEATURES, &features);

	if (err || features & feature)
		return err;
	emstar_log(EMSTAR_LOG_WARNING,
		   "the loaded emstar.ko lacks %s; load the one of this release", name);
	return -EOPNOTSUPP;
}

/* Opens the name if it is a directory, or else the nearest directory above it. */
static int open_directory(const char *name)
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

int emstar_mount_features(const char *name, uint64_t *features)
{
	int err, fd = open_directory(name);

	*features = 0;
	if (fd < 0)
		return fd;
	err = emstar_ioctl(fd, EMSTAR_IOC_FEATURES, features);
	close(fd);
	return err;
}
