// SPDX-License-Identifier: MIT

#include <errno.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../format/ring.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/text.h"
#include "file.h"
#include "output.h"
#include "repeat.h"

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
 * @file: that file
 * @has_data: it has more than what it repeats
 * @oldest: the list of a ring's finished files
 * @old_size: their size
 * @repeats: what the ring's next file has to start with
 * @repeats_size: what the present file would take with nothing but that
 * @error: the first failure, as a negative errno; -EMSGSIZE if the ring is too small
 * @too_large: then, what does not fit in it
 * @too_large_size: and its size
 * @must_be_private: set by output_make_private()
 * @size: for output_get_size()
 */
struct output {
	const struct output_opts *opts;
	const struct channels *channels;
	struct mcap_packer *packer;
	char *path;
	uint64_t number;
	struct output_file file;
	bool has_data;
	struct old_file *oldest;
	uint64_t old_size;
	struct repeats repeats;
	uint64_t repeats_size;
	int error;
	const char *too_large;
	uint64_t too_large_size;
	atomic_bool must_be_private;
	_Atomic uint64_t size;
};

struct output *output_new(const struct output_opts *opts, const struct channels *channels)
{
	struct output *output = new_array(1, sizeof(*output));

	output->opts = opts;
	output->channels = channels;
	output->packer = mcap_packer_new();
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

static int open_next(struct output *output)
{
	const struct output_opts *opts = output->opts;

	free(output->path);
	output->path = opts->max_size ? ring_file_name(opts->path, ++output->number) :
					must(strdup(opts->path));
	output->has_data = false;
	return file_open(&output->file, output->path, opts->force && !opts->max_size,
			 output->must_be_private, output->channels->by_id);
}

static int close_present(struct output *output)
{
	uint64_t size;
	int err = file_close(&output->file, &size);

	add_old_file(output, must(strdup(output->path)), size);
	output->size = output->old_size;
	return err;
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

static bool is_in_use(const struct output *output)
{
	for (const struct old_file *file = output->oldest; file; file = file->next)
		if (file_is_in_use(file->path))
			return true;
	return file_is_in_use(output->opts->path);
}

static int delete_earlier(struct output *output)
{
	const struct output_opts *opts = output->opts;
	struct stat status;

	if (opts->max_size && !lstat(opts->path, &status) && S_ISREG(status.st_mode))
		add_old_file(output, must(strdup(opts->path)), 0);
	for (output->number = 0; output->oldest;)
		if (delete_oldest(output))
			return fail("cannot delete %s: %m", output->oldest->path);
	return EXIT_SUCCESS;
}

/* A single file and a ring cannot share a name, since a replay would find only the file. */
static int check_earlier(struct output *output)
{
	const struct output_opts *opts = output->opts;
	struct stat status;

	if (opts->path[strlen(opts->path) - 1] == '/' ||
	    (!stat(opts->path, &status) && S_ISDIR(status.st_mode)))
		return fail("%s is a directory; name a file in it", opts->path);
	find_old_files(output);
	if (is_in_use(output))
		return fail("another recorder is writing %s; stop it, or choose another name",
			    opts->path);
	if (opts->force)
		return delete_earlier(output);
	if (!lstat(opts->path, &status))
		return fail("%s exists; choose another name, or add --force to replace it",
			    opts->path);
	if (output->oldest && !opts->resume)
		return fail("%s exists; choose another name, or add --force to replace that ring%s",
			    output->oldest->path,
			    opts->max_size ? " or --resume to add to it" : "");
	return EXIT_SUCCESS;
}

int output_open(struct output *output)
{
	int err;

	if (check_earlier(output))
		return EXIT_FAILURE;
	err = open_next(output);
	if (err)
		return fail("cannot write %s: %s", output->path, strerror(-err));
	output->size = output->old_size + mcap_writer_get_size(output->file.writer);
	return EXIT_SUCCESS;
}

static int refuse_size(struct output *output, const char *what, uint64_t size)
{
	output->too_large = what;
	output->too_large_size = size;
	return -EMSGSIZE;
}

/* Deletes old files until the ring has room for a present file of @size. */
static int make_room(struct output *output, uint64_t size)
{
	int err = 0;

	if (size > output->opts->max_size)
		return refuse_size(output, "one frame or chunk, with the devices' descriptions",
				   size);
	while (!err && output->oldest && output->old_size + size > output->opts->max_size)
		err = delete_oldest(output);
	return err;
}

static int write_chunk(struct output *output, const struct mcap_packed *chunk)
{
	struct output_file *file = &output->file;
	int err = 0;

	if (output->opts->max_size)
		err = make_room(output, mcap_writer_predict_size(file->writer, chunk));
	if (output->must_be_private)
		file_make_private(file);
	err = err ?: file_write(file, chunk);
	output->size = output->old_size + mcap_writer_get_size(file->writer);
	return err;
}

static int write_repeats(struct output *output, struct bytes records)
{
	struct mcap_packer *packer = mcap_packer_new();
	const struct mcap_packed *chunk = mcap_pack(packer, records);
	int err = chunk ? write_chunk(output, chunk) : -ENOMEM;

	if (!err)
		output->repeats_size = mcap_writer_predict_size(output->file.writer, chunk);
	if (!err && output->repeats_size > output->opts->max_size / 3)
		err = refuse_size(output, "the devices' descriptions and values",
				  output->repeats_size);
	mcap_packer_free(packer);
	return err;
}

static int start_next_file(struct output *output, const struct mcap_packed *chunk)
{
	struct emstar_buf *records = new_buf();
	int err = close_present(output) ?: make_room(output, chunk->bytes.len);

	repeats_put(&output->repeats, output->channels, chunk, records);
	err = err ?: emstar_buf_error(records) ?: open_next(output);
	if (!err && emstar_buf_len(records))
		err = write_repeats(output, bytes_of_buf(records));
	emstar_buf_free(records);
	return err;
}

/* With many devices a ring has fewer files, or it would hold little but what they repeat. */
static bool needs_next_file(const struct output *output, const struct mcap_packed *chunk)
{
	uint64_t max_size = output->opts->max_size;
	uint64_t file_size = MAX(max_size / RING_FILES, 4 * output->repeats_size);

	return max_size && output->has_data &&
	       mcap_writer_predict_size(output->file.writer, chunk) > MIN(file_size, max_size / 2);
}

static int write_records(struct output *output, struct bytes records)
{
	const struct mcap_packed *chunk = mcap_pack(output->packer, records);
	int err;

	if (!chunk)
		return -ENOMEM;
	err = needs_next_file(output, chunk) ? start_next_file(output, chunk) : 0;
	err = err ?: write_chunk(output, chunk);
	if (err)
		return err;
	output->has_data = true;
	if (output->opts->max_size)
		repeats_update(&output->repeats, output->channels, chunk);
	return 0;
}

void output_write(struct output *output, struct bytes records)
{
	output->error = output->error ?: write_records(output, records);
}

bool output_sync(struct output *output)
{
	output->error = output->error ?: file_sync(&output->file);
	return !output->error;
}

static int report(const struct output *output, int err)
{
	const char *cure = output->opts->max_size ?
				   "; make room, or lower --max-size" :
				   "; make room, or keep only the newest data with --max-size";

	if (err == -EMSGSIZE)
		return fail("cannot go on recording: --max-size %s is too small, since a file of "
			    "the ring needs %s for %s; allow %s, or record less",
			    format_size(output->opts->max_size).text,
			    format_size(output->too_large_size).text, output->too_large,
			    format_size(RING_FILES * output->too_large_size).text);
	return fail("cannot write %s: %s; the recording ends here, and what was written can be "
		    "read%s",
		    output->path, strerror(-err), err == -ENOSPC || err == -EDQUOT ? cure : "");
}

int output_close(struct output *output)
{
	bool is_open = output->file.writer;
	int err = is_open ? close_present(output) : 0;

	/* A recorder that is restarted again and again is not to fill its ring with such files. */
	if (is_open && output->error && !output->has_data && output->opts->max_size)
		unlink(output->path);
	err = output->error ?: err;
	return err ? report(output, err) : EXIT_SUCCESS;
}

void output_make_private(struct output *output)
{
	output->must_be_private = true;
}

uint64_t output_get_size(const struct output *output)
{
	return output->size;
}
