// SPDX-License-Identifier: MIT

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"

#define SYNC_INTERVAL EMSTAR_SEC(1)

bool file_is_in_use(const char *path)
{
	struct stat status;
	bool is_locked;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	is_locked = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	close(fd);
	return is_locked;
}

int file_open(struct output_file *file, const char *path, bool replace, bool is_private,
	      struct mcap_definition *const *channels)
{
	int fd = open(path,
		      O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | (replace ? O_TRUNC : O_EXCL),
		      is_private ? 0600 : 0666);
	int err;

	if (fd < 0)
		return -errno;
	/* It is only for file_is_in_use(), so a file system with no locks is no reason to fail. */
	flock(fd, LOCK_EX | LOCK_NB);
	*file = (struct output_file){ fd, mcap_writer_new(fd, channels) };
	err = mcap_writer_start(file->writer);
	if (!err)
		return 0;
	file_close(file, &(uint64_t){ 0 });
	if (!replace)
		unlink(path);
	return err;
}

/* Some file systems have no permissions, and refuse. /dev/null must keep its own. */
void file_make_private(struct output_file *file)
{
	struct stat status;

	if (!file->is_private && !fstat(file->fd, &status) && S_ISREG(status.st_mode))
		fchmod(file->fd, status.st_mode & S_IRWXU);
	file->is_private = true;
}

/* A pipe or a terminal cannot be synchronised. */
static int sync_error(int error)
{
	return error == EINVAL || error == EROFS ? 0 : -error;
}

/* Waits for the last request, if there is one. */
static int finish_sync(struct output_file *file)
{
	const struct aiocb *sync = &file->sync;
	int error;

	if (!file->is_syncing)
		return 0;
	while ((error = aio_error(sync)) == EINPROGRESS)
		aio_suspend(&sync, 1, NULL);
	aio_return(&file->sync);
	file->is_syncing = false;
	return sync_error(error);
}

/* A robot is often switched off with no warning. A slow disk must not delay the next chunk. */
int file_sync(struct output_file *file)
{
	int err;

	if (!file->is_dirty || emstar_now() < file->sync_due ||
	    (file->is_syncing && aio_error(&file->sync) == EINPROGRESS))
		return 0;
	err = finish_sync(file);
	file->is_dirty = false;
	file->sync_due = emstar_now() + SYNC_INTERVAL;
	file->sync = (struct aiocb){ .aio_fildes = file->fd,
				     .aio_sigevent.sigev_notify = SIGEV_NONE };
	file->is_syncing = !aio_fsync(O_DSYNC, &file->sync);
	return err;
}

int file_write(struct output_file *file, const struct mcap_packed *chunk)
{
	file->is_dirty = true;
	return mcap_writer_add(file->writer, chunk);
}

int file_close(struct output_file *file, uint64_t *size)
{
	int err = mcap_writer_finish(file->writer), sync_err = finish_sync(file);

	*size = mcap_writer_get_size(file->writer);
	mcap_writer_free(file->writer);
	file->writer = NULL;
	if (fdatasync(file->fd))
		sync_err = sync_err ?: sync_error(errno);
	if (close(file->fd))
		sync_err = -errno;
	return err ?: sync_err;
}
