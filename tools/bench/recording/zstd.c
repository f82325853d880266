// SPDX-License-Identifier: MIT
/*
 * The peers follow the stream, and compress it a chunk at a time. They have one thread, and write
 * no checksums and no index.
 */

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "recording.h"

/* As in the recorder's packer.c and queue.c */
#define LEVEL 1
#define CHUNK_SIZE (1 << 20)

struct stamped {
	uint64_t sequence;
	int64_t time;
	struct sample sample;
};

static _Alignas(64) char chunk[CHUNK_SIZE];
static size_t chunk_len;
static ZSTD_CCtx *zstd;
static int file;

static void write_chunk(void)
{
	static char packed[ZSTD_COMPRESSBOUND(CHUNK_SIZE)];
	size_t len = ZSTD_compressCCtx(zstd, packed, sizeof(packed), chunk, chunk_len, LEVEL);

	check(!ZSTD_isError(len) && write(file, packed, len) == (ssize_t)len);
	chunk_len = 0;
}

/* Returns where the next @len bytes go. */
static void *extend_chunk(size_t len)
{
	if (chunk_len + len > CHUNK_SIZE)
		write_chunk();
	chunk_len += len;
	return chunk + chunk_len - len;
}

static void add_data(const struct emstar_record *record)
{
	memcpy(extend_chunk(sizeof(struct sample)), record->data, sizeof(struct sample));
}

static void add_stamped(const struct emstar_record *record)
{
	struct stamped *to = extend_chunk(sizeof(*to));

	to->sequence = record->sequence;
	to->time = record->time;
	memcpy(&to->sample, record->data, sizeof(to->sample));
}

/* This is cheaper than emstar_follow_add(), even with a handler of batches. */
static inline void follow(const char *path, void (*add)(const struct emstar_record *record))
{
	const struct emstar_record *record;
	struct emstar_client *client;
	struct pollfd records;

	check(!emstar_client_open(EMSTAR_OPTS(client, .name = DEVICE), &client));
	records = (struct pollfd){ emstar_client_get_fd(client), POLLIN };
	zstd = ZSTD_createCCtx();
	file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
	check(zstd && file >= 0);
	for (long left = NR_RECORDS; left; left--) {
		if (!emstar_client_has_record(client))
			check(poll(&records, 1, -1) == 1);
		check(!emstar_client_next_record(client, &record) && !record->lost &&
		      record->len == sizeof(struct sample));
		add(record);
	}
	write_chunk();
}

static void save_data(const char *path)
{
	follow(path, add_data);
}

static void save_stamped(const char *path)
{
	follow(path, add_stamped);
}

/* The file unpacks to items of @item_size, each of which ends with the next sample. */
static void verify(const char *path, size_t item_size)
{
	size_t len = NR_RECORDS * item_size;
	int fd = open(path, O_RDONLY);
	char *items = malloc(len);
	struct stat status;
	void *packed;

	check(items && fd >= 0 && !fstat(fd, &status));
	packed = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	check(packed != MAP_FAILED && ZSTD_decompress(items, len, packed, status.st_size) == len);
	for (long i = 0; i < NR_RECORDS; i++) {
		const struct sample *end = (void *)(items + (i + 1) * item_size);

		check(end[-1].counter == i);
	}
	munmap(packed, status.st_size);
	close(fd);
	free(items);
}

static void verify_data(const char *path)
{
	verify(path, sizeof(struct sample));
}

static void verify_stamped(const char *path)
{
	verify(path, sizeof(struct stamped));
}

const struct saver zstd_data = { "zstd-data", save_data, verify_data };
const struct saver zstd_stamped = { "zstd-stamped", save_stamped, verify_stamped };
