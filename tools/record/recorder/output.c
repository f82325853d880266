// SPDX-License-Identifier: MIT

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../format/ring.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/text.h"
#include "output.h"
#include "repeat.h"

#define SYNC_INTERVAL EMSTAR_SEC(1)

/* A finished file of a ring */
struct old_file {
	char *path;
	uint64_t size;
	struct old_file *next;
};

/**
 * struct output - the files
 * @opts: the options
 * @channels: the channels
 * @packer: packs the chunks that are given
 * @path: the present file, or the one that could not be made
 * @number: its number in a ring
 * @fd: the file, or -1
 * @writer: writes it
 * @has_data: it has more than what it repeats
 * @is_private: only its owner can read it
 * @sync: the last request to bring it to the disk; none has been made if its fd is -1
 * @sync_due: when to make the next
 * @oldest: the list of a ring's finished files
 * @old_size: their size
 * @repeats: what the ring's next file has to start with
 * @error: the first failure, as a negative errno; -EMSGSIZE if a chunk does not fit in the ring
 * @must_be_private: set by output_make_private()
 * @size: for output_get_size()
 */
struct output {
	const struct output_opts *opts;
	const struct channels *channels;
	struct mcap_packer *packer;
	char *path;
	uint64_t number;
	int fd;
	struct mcap_writer *writer;
	bool has_data;
	bool is_private;
	struct aiocb sync;
	int64_t sync_due;
	struct old_file *oldest;
	uint64_t old_size;
	struct repeats repeats;
	int error;
	atomic_bool must_be_private;
	_Atomic uint64_t size;
};

struct output *output_new(const struct output_opts *opts, const struct channels *channels)
{
	struct output *output = new_array(1, sizeof(*output));

	output->opts = opts;
	output->channels = channels;
	output->packer = mcap_packer_new();
	output->fd = -1;
	output->sync.aio_fildes = -1;
	return output;
}

/* Takes ownership of @path. */
static void add_old_file(struct output *output, char *path, uint64_t size)
{
	struct old_file **last = &output->oldest;

	while (*last)
		last = &(*last)->next;
	*last = new_array(1, sizeof(**last));
	**last = (struct old_file){ path, size };
	output->old_size += size;
}

static void forget_oldest(struct output *output)
{
	struct old_file *oldest = output->oldest;

	output->oldest = oldest->next;
	output->old_size -= oldest->size;
	free(oldest->path);
	free(oldest);
}

/* The user may have moved the file away, to keep it. */
static int delete_oldest(struct output *output)
{
	if (unlink(output->oldest->path) && errno != ENOENT)
		return -errno;
	forget_oldest(output);
	return 0;
}

void output_free(struct output *output)
{
	while (output->oldest)
		forget_oldest(output);
	repeats_release(&output->repeats);
	mcap_packer_free(output->packer);
	free(output->path);
	free(output);
}

static int open_file(struct output *output)
{
	const struct output_opts *opts = output->opts;
	int flags = opts->force && !opts->max_size ? O_TRUNC : O_EXCL;

	free(output->path);
	output->path = opts->max_size ? ring_file_name(opts->path, ++output->number) :
					must(strdup(opts->path));
	output->fd = open(output->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | flags,
			  output->must_be_private ? 0600 : 0666);
	if (output->fd < 0)
		return -errno;
	output->writer = mcap_writer_new(output->fd, output->channels->by_id);
	output->has_data = false;
	output->is_private = false;
	return mcap_writer_start(output->writer);
}

/* A pipe or a terminal cannot be synchronised. */
static int sync_error(int error)
{
	return error == EINVAL || error == EROFS ? 0 : -error;
}

/* Waits for the last request, if there is one. */
static int finish_sync(struct output *output)
{
	const struct aiocb *sync = &output->sync;
	int error;

	if (sync->aio_fildes < 0)
		return 0;
	while ((error = aio_error(sync)) == EINPROGRESS)
		aio_suspend(&sync, 1, NULL);
	aio_return(&output->sync);
	output->sync.aio_fildes = -1;
	return sync_error(error);
}

/* A robot is often switched off with no warning. A slow disk must not delay the next chunk. */
static int start_sync(struct output *output)
{
	int err;

	if (emstar_now() < output->sync_due ||
	    (output->sync.aio_fildes >= 0 && aio_error(&output->sync) == EINPROGRESS))
		return 0;
	err = finish_sync(output);
	output->sync_due = emstar_now() + SYNC_INTERVAL;
	output->sync = (struct aiocb){ .aio_fildes = output->fd,
				       .aio_sigevent.sigev_notify = SIGEV_NONE };
	if (aio_fsync(O_DSYNC, &output->sync))
		output->sync.aio_fildes = -1;
	return err;
}

static int close_file(struct output *output)
{
	int err = mcap_writer_finish(output->writer), sync_err = finish_sync(output);

	output->size = output->old_size + mcap_writer_get_size(output->writer);
	mcap_writer_free(output->writer);
	if (fdatasync(output->fd))
		sync_err = sync_error(errno);
	if (close(output->fd))
		sync_err = -errno;
	output->fd = -1;
	return err ?: sync_err;
}

/* Adds the files of an earlier ring of this name to the list of old ones. */
static void find_old_files(struct output *output)
{
	uint64_t *numbers;
	size_t count = ring_find_files(output->opts->path, &numbers);

	for (size_t i = 0; i < count; i++) {
		char *path = ring_file_name(output->opts->path, numbers[i]);
		struct stat status = {};

		stat(path, &status);
		add_old_file(output, path, status.st_size);
		output->number = numbers[i];
	}
	free(numbers);
}

/* A single file and a ring cannot share a name, since a replay would find only the file. */
static int check_earlier(struct output *output)
{
	const struct output_opts *opts = output->opts;
	struct stat status;

	if (!opts->force && !lstat(opts->path, &status))
		return fail("%s exists; choose another name, or add --force to replace it",
			    opts->path);
	find_old_files(output);
	if (output->oldest && !opts->force && !opts->resume)
		return fail("%s exists; choose another name, or add --force to replace that ring%s",
			    output->oldest->path,
			    opts->max_size ? " or --resume to add to it" : "");
	if (!opts->force)
		return EXIT_SUCCESS;
	if (opts->max_size && !lstat(opts->path, &status) && S_ISREG(status.st_mode))
		add_old_file(output, must(strdup(opts->path)), 0);
	for (output->number = 0; output->oldest;)
		if (delete_oldest(output))
			return fail("cannot delete %s: %m", output->oldest->path);
	return EXIT_SUCCESS;
}

int output_open(struct output *output)
{
	int err;

	if (check_earlier(output))
		return EXIT_FAILURE;
	err = open_file(output);
	if (!err)
		return EXIT_SUCCESS;
	if (output->fd >= 0)
		close_file(output);
	return fail("cannot write %s: %s", output->path, strerror(-err));
}

static int make_room(struct output *output, uint64_t size)
{
	int err = size > output->opts->max_size ? -EMSGSIZE : 0;

	while (!err && output->old_size + size > output->opts->max_size)
		err = delete_oldest(output);
	return err;
}

/* Some file systems have no permissions, and refuse. /dev/null must keep its own. */
static void apply_privacy(struct output *output)
{
	struct stat status;

	if (output->must_be_private && !output->is_private) {
		if (!fstat(output->fd, &status) && S_ISREG(status.st_mode))
			fchmod(output->fd, status.st_mode & S_IRWXU);
		output->is_private = true;
	}
}

static int write_chunk(struct output *output, const struct mcap_packed *chunk)
{
	int err = chunk ? 0 : -ENOMEM;

	if (!err && output->opts->max_size)
		err = make_room(output, mcap_writer_predict_size(output->writer, chunk));
	apply_privacy(output);
	err = err ?: mcap_writer_add(output->writer, chunk);
	output->size = output->old_size + mcap_writer_get_size(output->writer);
	return err;
}

static int write_repeats(struct output *output, const struct mcap_packed *next)
{
	struct mcap_packer *packer = mcap_packer_new();
	struct emstar_buf *records = new_buf();
	int err;

	repeats_put(&output->repeats, output->channels, next, records);
	err = emstar_buf_error(records);
	if (!err && emstar_buf_len(records))
		err = write_chunk(output, mcap_pack(packer, bytes_of_buf(records)));
	emstar_buf_free(records);
	mcap_packer_free(packer);
	return err;
}

static int start_next_file(struct output *output, const struct mcap_packed *chunk)
{
	int err = close_file(output);

	add_old_file(output, must(strdup(output->path)), output->size - output->old_size);
	err = err ?: make_room(output, chunk->bytes.len);
	return err ?: open_file(output) ?: write_repeats(output, chunk);
}

static int write_records(struct output *output, struct bytes records)
{
	const struct mcap_packed *chunk = mcap_pack(output->packer, records);
	uint64_t max_size = output->opts->max_size;
	int err = 0;

	if (chunk && max_size && output->has_data &&
	    mcap_writer_predict_size(output->writer, chunk) > max_size / RING_FILES)
		err = start_next_file(output, chunk);
	err = err ?: write_chunk(output, chunk);
	if (err)
		return err;
	output->has_data = true;
	if (max_size)
		repeats_update(&output->repeats, output->channels, chunk);
	return start_sync(output);
}

bool output_write(struct output *output, struct bytes records)
{
	output->error = output->error ?: write_records(output, records);
	return !output->error;
}

int output_close(struct output *output)
{
	int err = output->fd < 0 ? 0 : close_file(output);

	err = output->error ?: err;
	if (err == -EMSGSIZE)
		return fail(
			"cannot go on recording: --max-size %s is too small for a single chunk; "
			"allow several times the largest frame",
			format_size(output->opts->max_size).text);
	if (err)
		return fail("cannot write %s: %s; the recording ends here, and its first %s can "
			    "be read%s",
			    output->path, strerror(-err), format_size(output->size).text,
			    err == -ENOSPC || err == -EDQUOT ?
				    "; make room, or keep only the newest data with --max-size" :
				    "");
	return EXIT_SUCCESS;
}

void output_make_private(struct output *output)
{
	output->must_be_private = true;
}

uint64_t output_get_size(const struct output *output)
{
	return output->size;
}
