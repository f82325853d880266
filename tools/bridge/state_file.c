// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <emstar/device.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/state_dir.h"
#include "names.h"
#include "state_file.h"

#define MAX_UNUSED_SECONDS (90L * 24 * 3600)

/* A change to the layout of the files needs a new suffix. */
#define SUFFIX ".1"

static void remove_unused(const char *directory)
{
	DIR *dir = opendir(directory);
	const struct dirent *file;
	struct stat info;

	if (!dir)
		return;
	while ((file = readdir(dir)))
		if (!fstatat(dirfd(dir), file->d_name, &info, AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(info.st_mode) && info.st_mtime < time(NULL) - MAX_UNUSED_SECONDS)
			unlinkat(dirfd(dir), file->d_name, 0);
	closedir(dir);
}

static char *find_base(void)
{
	const char *given = getenv("STATE_DIRECTORY") ?: "";

	given += strspn(given, ":");
	if (*given)
		return format_text("%.*s/bridge", (int)strcspn(given, ":"), given);
	return user_state_path("emstar/bridge");
}

char *state_file_directory(const char *direction, const char *node, bool *existed)
{
	char root[PATH_MAX], *base = find_base(), *directory;

	if (!base) {
		say("a restart may repeat or miss records; set $STATE_DIRECTORY or $HOME");
		return NULL;
	}
	directory = format_text("%s/%s-%016" PRIx64, base, direction,
				hash_format("%s/%s", realpath(emstar_root(), root) ?: "", node));
	free(base);
	*existed = !access(directory, F_OK);
	make_directory(directory, 0700);
	remove_unused(directory);
	return directory;
}

/* The blocks are allocated now, because a store to a hole in a full disk would raise SIGBUS. */
static void *map_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	int err = fd < 0 ? errno : posix_fallocate(fd, 0, STATE_FILE_SIZE);
	void *state = MAP_FAILED;

	if (!err) {
		futimens(fd, NULL);
		state = mmap(NULL, STATE_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		err = errno;
	}
	if (fd >= 0)
		close(fd);
	if (state == MAP_FAILED)
		say_ratelimited("cannot use %s, so a restart may repeat or miss records: %s; %s",
				path, strerror(err), "set $STATE_DIRECTORY to another place");
	return state;
}

void *state_file_map(const char *directory, const char *key)
{
	void *state = MAP_FAILED;

	if (directory) {
		char *path = format_text("%s/%016" PRIx64 SUFFIX, directory,
					 hash_format("%s", key));

		state = map_file(path);
		free(path);
	}
	if (state == MAP_FAILED)
		state = mmap(NULL, STATE_FILE_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return must(state == MAP_FAILED ? NULL : state);
}

void state_file_unmap(void *state)
{
	if (state)
		munmap(state, STATE_FILE_SIZE);
}
