// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/store.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyz0123456789-_"
/* Leaves room in NAME_MAX for ".option.rejected-" and a number. */
#define STEM_MAX 225
#define FILE_MAX (64 << 10)

/* Capitals are escaped too, since a memory card's filesystem may not tell them apart. */
static int name_file(struct emstar_store *store, const char *device)
{
	char name[NAME_MAX + 1];
	size_t len = 0;

	for (const char *at = device; *at; at++) {
		if (strchr(PLAIN, *at))
			name[len++] = *at;
		else if (*at == '/' && len)
			name[len++] = '.';
		else
			len += sprintf(name + len, "%%%02X", (unsigned char)*at);
		if (len > STEM_MAX)
			return -ENAMETOOLONG;
	}
	snprintf(name + len, sizeof(name) - len, ".option");
	store->file = strdup(name);
	return store->file ? 0 : -ENOMEM;
}

/* The program may change its working directory before it saves. */
static int name_directory(struct emstar_store *store, const char *directory, size_t len)
{
	char cwd[PATH_MAX] = "", *path;

	if (*directory != '/' && !getcwd(cwd, sizeof(cwd)))
		return -errno;
	if (asprintf(&path, "%s%s%.*s", cwd, *cwd ? "/" : "", (int)len, directory) < 0)
		return -ENOMEM;
	store->directory = path;
	return 0;
}

int emstar_store_init(struct emstar_store *store, const char *directory, const char *device,
		      mode_t mode)
{
	size_t len = directory ? strlen(directory) : 0;

	if (!len) {
		directory = secure_getenv("STATE_DIRECTORY") ?: "";
		directory += strspn(directory, ":");
		len = strcspn(directory, ":");
	}
	/* Whoever may not read the device may not read the file. */
	store->mode = 0600 | (mode ? mode & 0044 : 0044);
	return name_file(store, device) ?: len ? name_directory(store, directory, len) : -ENOENT;
}

void emstar_store_release(struct emstar_store *store)
{
	free(store->directory);
	free(store->file);
}

static int read_all(int fd, struct emstar_buf *buf)
{
	char chunk[1024];
	ssize_t len;

	while ((len = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if (emstar_buf_append(buf, chunk, len))
			return emstar_buf_error(buf);
		if (emstar_buf_len(buf) > FILE_MAX)
			return -EFBIG;
	}
	return len ? -errno : 0;
}

int emstar_store_load(const struct emstar_store *store, struct emstar_buf *buf)
{
	char *path;
	int fd, err;

	if (asprintf(&path, "%s/%s", store->directory, store->file) < 0)
		return -ENOMEM;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	err = fd < 0 ? -errno : read_all(fd, buf);
	if (fd >= 0)
		close(fd);
	free(path);
	return err;
}

/* Makes the directory, and those above it, to last. Returns its fd. */
static int open_directory(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int parent, err = 0;
	char *copy;

	if (fd >= 0 || errno != ENOENT)
		return fd < 0 ? -errno : fd;
	copy = strdup(path);
	parent = copy ? open_directory(dirname(copy)) : -ENOMEM;
	free(copy);
	if (parent < 0)
		return parent;
	if ((mkdir(path, 0777) && errno != EEXIST) || fsync(parent))
		err = -errno;
	close(parent);
	if (err)
		return err;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int write_all(int fd, const char *text)
{
	while (*text) {
		ssize_t len = TEMP_FAILURE_RETRY(write(fd, text, strlen(text)));

		if (len < 0)
			return -errno;
		text += len;
	}
	return 0;
}

static int write_draft(int dir, const char *draft, mode_t mode, const char *text)
{
	int fd, err;

	/* A kill may have left one, with another mode. */
	unlinkat(dir, draft, 0);
	fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return -errno;
	err = write_all(fd, text) ?: write_all(fd, "\n");
	if (!err && fsync(fd))
		err = -errno;
	if (close(fd) && !err)
		err = -errno;
	return err;
}

static int set_aside(struct emstar_store *store, int dir)
{
	char name[NAME_MAX + 1];
	unsigned int number = 0;
	struct stat st;

	do
		snprintf(name, sizeof(name), "%s.rejected-%u", store->file, ++number);
	while (!fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW));
	if (errno != ENOENT || (renameat(dir, store->file, dir, name) && errno != ENOENT))
		return -errno;
	store->rejected = false;
	return 0;
}

int emstar_store_save(struct emstar_store *store, const char *text)
{
	int dir = open_directory(store->directory);
	char draft[NAME_MAX + 1];
	int err;

	if (dir < 0)
		return dir;
	snprintf(draft, sizeof(draft), "%s.new", store->file);
	err = write_draft(dir, draft, store->mode, text);
	if (!err && store->rejected)
		err = set_aside(store, dir);
	if (!err && (renameat(dir, draft, dir, store->file) || fsync(dir)))
		err = -errno;
	if (err)
		unlinkat(dir, draft, 0);
	close(dir);
	return err;
}
