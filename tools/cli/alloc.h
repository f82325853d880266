/* SPDX-License-Identifier: MIT */
/*
 * Allocation that exits when memory runs out. A running server must not use these functions,
 * because it has to survive a shortage.
 */
#ifndef CLI_ALLOC_H
#define CLI_ALLOC_H

#include <stdlib.h>

#include <emstar/buf.h>

/* Returns @pointer, or exits if it is NULL. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* Returns zeroed memory, or exits. */
void *new_array(size_t count, size_t size) __attribute__((returns_nonnull));

/* Formats like printf() and returns a string that the caller frees, or exits. */
char *format_text(const char *format, ...) EMSTAR_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Frees a tsearch(3) tree, but not what is in it. */
void free_tree(void *tree);

/* Returns a buffer with no limit, or exits. */
struct emstar_buf *new_buf(void) __attribute__((returns_nonnull));

#endif
