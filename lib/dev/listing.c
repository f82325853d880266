// SPDX-License-Identifier: MIT
/* Listings: sorted snapshots of one of a mount's lists, for the devices below a directory. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dev/features.h"
#include "dev/path.h"
#include "dev/refusals.h"
#include "dev/rows.h"

#define FIRST_ROOM 16384

struct emstar_listing {
	int fd;
	const struct emstar_row_format *format;
	struct emstar_buf *text;
	size_t room; /* enough for the longest text so far */
	struct emstar_buf *rows;
	struct emstar_buf *edges; /* of the cycles in a list of refusals; otherwise NULL */
	char prefix[]; /* our directory's path within the mount; ends in a slash unless empty */
};

static int resolve_directory(const char *name, char real[PATH_MAX])
{
	char path[PATH_MAX];
	struct stat st;
	int err;

	err = emstar_path(name, path, sizeof(path));
	if (!err)
		err = emstar_mount_check(name);
	if (err)
		return err;
	if (!realpath(path, real) || stat(real, &st))
		return -errno;
	return S_ISDIR(st.st_mode) ? 0 : -ENOTDIR;
}

/* Opens @file in the root of the mount that holds @dir, and cuts @dir back to that root. */
static int open_in_root(char *dir, const char *file)
{
	char path[PATH_MAX + NAME_MAX];
	int fd;

	do {
		snprintf(path, sizeof(path), "%s/%s", dir, file);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd >= 0 || errno != ENOENT)
			return fd < 0 ? -errno : fd;
	} while (emstar_path_up(dir) && !emstar_path_check(dir));
	return -EXDEV;
}

static int check_refusals(const char *name)
{
	int err, dir = emstar_path_open_nearest(name);

	/* The list can be read without permission to read the directory. */
	if (dir < 0)
		return 0;
	err = emstar_feature_check(dir, EMSTAR_FEATURE_REFUSALS);
	close(dir);
	return err;
}

static struct emstar_listing *listing_new(const char *below_root)
{
	size_t room = strlen(below_root) + sizeof("/");
	struct emstar_listing *listing = calloc(1, sizeof(*listing) + room);

	if (listing && *below_root)
		snprintf(listing->prefix, room, "%s/", below_root + (*below_root == '/'));
	return listing;
}

int emstar_listing_open(const char *name, int kind, struct emstar_listing **listingp)
{
	const struct emstar_row_format *format = emstar_row_format(kind);
	char dir[PATH_MAX], root[PATH_MAX];
	struct emstar_listing *listing;
	int err, fd;

	*listingp = NULL;
	err = format ? resolve_directory(name ? name : ".", dir) : -EINVAL;
	if (!err && kind == EMSTAR_LISTING_REFUSALS)
		err = check_refusals(name);
	if (err)
		return err;
	snprintf(root, sizeof(root), "%s", dir);
	fd = open_in_root(root, format->file);
	if (fd < 0)
		return fd;

	listing = listing_new(dir + strlen(root));
	if (!listing) {
		close(fd);
		return -ENOMEM;
	}
	listing->fd = fd;
	listing->format = format;
	listing->room = FIRST_ROOM;
	if (emstar_buf_new(0, &listing->text) || emstar_buf_new(0, &listing->rows) ||
	    (kind == EMSTAR_LISTING_REFUSALS && emstar_buf_new(0, &listing->edges)))
		err = -ENOMEM;
	else
		err = emstar_listing_update(listing);

	if (err)
		emstar_listing_close(listing);
	else
		*listingp = listing;
	return err;
}

void emstar_listing_close(struct emstar_listing *listing)
{
	if (!listing)
		return;
	close(listing->fd);
	emstar_buf_free(listing->text);
	emstar_buf_free(listing->rows);
	emstar_buf_free(listing->edges);
	free(listing);
}

int emstar_listing_get_fd(const struct emstar_listing *listing)
{
	return listing->fd;
}

/* A snapshot must come from one read. A read that does not fill the buffer has got all of it. */
static int read_text(struct emstar_listing *listing, char **text)
{
	ssize_t len;

	for (;; listing->room *= 4) {
		emstar_buf_reset(listing->text);
		*text = emstar_buf_extend(listing->text, listing->room);
		if (!*text)
			return -ENOMEM;
		len = pread(listing->fd, *text, listing->room, 0);
		if (len < 0)
			return -errno;
		if ((size_t)len < listing->room)
			break;
	}
	emstar_buf_truncate(listing->text, len);
	return 0;
}

/*
 * Sorts by name. Rows of one device keep the kernel's order, which is the order of their names'
 * addresses in the text.
 */
static int compare_rows(const void *a, const void *b)
{
	const char *first = *(const char *const *)a, *second = *(const char *const *)b;
	int order = strcmp(first, second);

	return order ? order : (first > second) - (first < second);
}

int emstar_listing_update(struct emstar_listing *listing)
{
	char *text = NULL;
	int err;

	emstar_buf_reset(listing->rows);
	err = read_text(listing, &text);
	if (!err)
		err = emstar_rows_parse(listing->format, text, listing->prefix, listing->rows);
	if (!err && listing->edges)
		err = emstar_refusals_complete(listing->rows, listing->edges);
	if (err) {
		emstar_buf_reset(listing->rows);
		return err;
	}
	qsort((char *)emstar_buf_data(listing->rows), emstar_listing_count(listing),
	      listing->format->size, compare_rows);
	return 0;
}

size_t emstar_listing_count(const struct emstar_listing *listing)
{
	return emstar_buf_len(listing->rows) / listing->format->size;
}

static const void *row_at(const struct emstar_listing *listing, int kind, size_t index)
{
	if (listing->format != emstar_row_format(kind) || index >= emstar_listing_count(listing))
		return NULL;
	return emstar_buf_data(listing->rows) + index * listing->format->size;
}

const struct emstar_device_row *emstar_listing_device(const struct emstar_listing *listing,
						      size_t index)
{
	return row_at(listing, EMSTAR_LISTING_DEVICES, index);
}

const struct emstar_connection_row *emstar_listing_connection(const struct emstar_listing *listing,
							      size_t index)
{
	return row_at(listing, EMSTAR_LISTING_CONNECTIONS, index);
}

const struct emstar_request_row *emstar_listing_request(const struct emstar_listing *listing,
							size_t index)
{
	return row_at(listing, EMSTAR_LISTING_REQUESTS, index);
}

const struct emstar_refusal_row *emstar_listing_refusal(const struct emstar_listing *listing,
							size_t index)
{
	return row_at(listing, EMSTAR_LISTING_REFUSALS, index);
}
