// SPDX-License-Identifier: MIT
/* A growable byte buffer. It keeps its first error, so a caller can check once at the end. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/buf.h>

#include "base/memory.h"

#define FIRST_ROOM 127
#define LARGEST (SIZE_MAX / 4)

struct emstar_buf {
	char *data; /* room + 1 bytes, with a NUL at len */
	size_t len;
	size_t room; /* never above limit */
	size_t limit;
	int error;
};

static int set_room(struct emstar_buf *buf, size_t room)
{
	char *data;

	if (room > buf->limit)
		room = buf->limit;
	data = realloc(buf->data, room + 1);
	if (!data)
		return emstar_check_lock_limit(-ENOMEM);
	buf->data = data;
	buf->room = room;
	return 0;
}

static int make_room(struct emstar_buf *buf, size_t more)
{
	if (buf->error || more <= buf->room - buf->len)
		return buf->error;
	if (more > buf->limit - buf->len)
		buf->error = -EMSGSIZE;
	else
		buf->error = set_room(buf, buf->len + (more > buf->room ? more : buf->room));
	return buf->error;
}

static void set_len(struct emstar_buf *buf, size_t len)
{
	buf->len = len;
	buf->data[len] = '\0';
}

int emstar_buf_new(size_t limit, struct emstar_buf **bufp)
{
	struct emstar_buf *buf = calloc(1, sizeof(*buf));

	*bufp = NULL;
	if (!buf)
		return emstar_check_lock_limit(-ENOMEM);
	buf->limit = limit && limit < LARGEST ? limit : LARGEST;
	if (set_room(buf, FIRST_ROOM)) {
		free(buf);
		return -ENOMEM;
	}
	set_len(buf, 0);
	*bufp = buf;
	return 0;
}

int emstar_buf_reserve(struct emstar_buf *buf, size_t len)
{
	return emstar_should_reserve() && len > buf->room ? set_room(buf, len) : 0;
}

void emstar_buf_free(struct emstar_buf *buf)
{
	if (!buf)
		return;
	free(buf->data);
	free(buf);
}

void emstar_buf_reset(struct emstar_buf *buf)
{
	set_len(buf, 0);
	buf->error = 0;
}

void *emstar_buf_extend(struct emstar_buf *buf, size_t len)
{
	if (make_room(buf, len))
		return NULL;
	set_len(buf, buf->len + len);
	return buf->data + buf->len - len;
}

void emstar_buf_truncate(struct emstar_buf *buf, size_t len)
{
	if (len < buf->len)
		set_len(buf, len);
}

int emstar_buf_append(struct emstar_buf *buf, const void *bytes, size_t len)
{
	void *end = emstar_buf_extend(buf, len);

	if (end && len)
		memcpy(end, bytes, len);
	return buf->error;
}

int emstar_buf_puts(struct emstar_buf *buf, const char *text)
{
	return emstar_buf_append(buf, text, strlen(text));
}

/* Returns the length of the whole text, whether or not it fitted. */
EMSTAR_PRINTF(2, 0)
static size_t try_print(struct emstar_buf *buf, const char *format, va_list args)
{
	va_list copy;
	int len;

	va_copy(copy, args);
	len = vsnprintf(buf->data + buf->len, buf->room - buf->len + 1, format, copy);
	va_end(copy);
	if (len >= 0)
		return len;
	buf->error = -errno;
	return 0;
}

int emstar_buf_vprintf(struct emstar_buf *buf, const char *format, va_list args)
{
	size_t len;

	if (buf->error)
		return buf->error;
	len = try_print(buf, format, args);
	if (len > buf->room - buf->len && !make_room(buf, len))
		try_print(buf, format, args);
	set_len(buf, buf->error ? buf->len : buf->len + len);
	return buf->error;
}

int emstar_buf_printf(struct emstar_buf *buf, const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = emstar_buf_vprintf(buf, format, args);
	va_end(args);
	return err;
}

const char *emstar_buf_data(const struct emstar_buf *buf)
{
	return buf->data;
}

size_t emstar_buf_len(const struct emstar_buf *buf)
{
	return buf->len;
}

int emstar_buf_error(const struct emstar_buf *buf)
{
	return buf->error;
}
