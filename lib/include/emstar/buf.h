/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BUF_H
#define EMSTAR_BUF_H

#include <stdarg.h>

#include <emstar/base.h>

EMSTAR_BEGIN_DECLS

/*
 * A growing buffer for bytes or text. A write that fails adds nothing, and its error is sticky: all
 * later writes fail with the same error until the buffer is reset. So a writer need not check each
 * call. The data to be written must not point into the same buffer.
 */
struct emstar_buf;

/**
 * emstar_buf_new() - make an empty buffer
 * @limit: the most bytes that it may hold, or 0 for no limit
 * @buf: receives the buffer, which the caller frees with emstar_buf_free()
 *
 * Return: 0 or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_buf_new(size_t limit, struct emstar_buf **buf);

/**
 * emstar_buf_free() - free a buffer
 * @buf: the buffer, or NULL
 */
EMSTAR_EXPORT void emstar_buf_free(struct emstar_buf *buf);

/**
 * emstar_buf_reset() - empty a buffer and clear its error, keeping its memory for reuse
 * @buf: the buffer
 */
EMSTAR_EXPORT void emstar_buf_reset(struct emstar_buf *buf);

/**
 * emstar_buf_append() - add bytes
 * @buf: the buffer
 * @bytes: copied; may be NULL if @len is 0
 * @len: how many
 *
 * Return: 0, -EMSGSIZE past the limit, -ENOMEM, or the error of an earlier write.
 */
EMSTAR_EXPORT int emstar_buf_append(struct emstar_buf *buf, const void *bytes, size_t len);

/**
 * emstar_buf_puts() - add a string as it is, with no newline
 * @buf: the buffer
 * @text: copied
 *
 * Return: As emstar_buf_append().
 */
EMSTAR_EXPORT int emstar_buf_puts(struct emstar_buf *buf, const char *text);

/**
 * emstar_buf_printf() - add formatted text
 * @buf: the buffer
 * @format: as for printf()
 * @...: its arguments
 *
 * Return: As emstar_buf_append(), or the error of vsnprintf().
 */
EMSTAR_EXPORT int emstar_buf_printf(struct emstar_buf *buf, const char *format, ...)
	EMSTAR_PRINTF(2, 3);

/**
 * emstar_buf_vprintf() - add formatted text, from a va_list
 * @buf: the buffer
 * @format: as for vprintf()
 * @args: its arguments
 *
 * Return: As emstar_buf_printf().
 */
EMSTAR_EXPORT int emstar_buf_vprintf(struct emstar_buf *buf, const char *format, va_list args)
	EMSTAR_PRINTF(2, 0);

/**
 * emstar_buf_extend() - add bytes for the caller to fill in
 * @buf: the buffer
 * @len: how many; emstar_buf_truncate() removes any that are not used
 *
 * Return: The new bytes, borrowed until the next write, or NULL with emstar_buf_error() set.
 */
EMSTAR_EXPORT void *emstar_buf_extend(struct emstar_buf *buf, size_t len);

/**
 * emstar_buf_truncate() - shorten the contents
 * @buf: the buffer
 * @len: the most bytes to keep
 */
EMSTAR_EXPORT void emstar_buf_truncate(struct emstar_buf *buf, size_t len);

/**
 * emstar_buf_data() - get the contents
 * @buf: the buffer
 *
 * Return: The contents with a NUL after them, borrowed until the next write. Never NULL.
 */
EMSTAR_EXPORT const char *emstar_buf_data(const struct emstar_buf *buf);

/**
 * emstar_buf_len() - get the length of the contents
 * @buf: the buffer
 *
 * Return: The length in bytes, without the NUL.
 */
EMSTAR_EXPORT size_t emstar_buf_len(const struct emstar_buf *buf);

/**
 * emstar_buf_error() - ask whether a write has failed
 * @buf: the buffer
 *
 * Return: 0, or the negative errno of the first write that failed since the last reset.
 */
EMSTAR_EXPORT int emstar_buf_error(const struct emstar_buf *buf);

EMSTAR_END_DECLS

#endif
