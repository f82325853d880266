/* SPDX-License-Identifier: MIT */
/* What the fuzzers share. What these return lasts until the next input, and is never NULL. */
#ifndef FUZZ_H
#define FUZZ_H

#include <errno.h>
#include <stdlib.h>
#include <stdnoreturn.h>

#include "base/text.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

/* Each fuzzer defines this. @input has no NUL after it. */
void fuzz(struct emstar_text input);

noreturn void fuzz_fail(const char *file, int line, const char *property);

/* What the library has logged for this input */
extern struct emstar_buf *fuzz_log;

struct emstar_buf *fuzz_buf(void);
struct emstar_text fuzz_text(const struct emstar_buf *buf);

/* Takes over memory from malloc(). */
void *fuzz_keep(void *memory);

/* Up to the first NUL, in memory of just that size, so that ASan sees a read past its end */
char *fuzz_string(struct emstar_text text);

/* Cuts the first line off @text, and returns it as a string with no newline. */
char *fuzz_take_line(struct emstar_text *text);

struct emstar_text fuzz_surround(const char *before, struct emstar_text text, const char *after);

/* Puts @end in the place of each LF, CRLF and CR. */
struct emstar_text fuzz_line_ends(struct emstar_text text, const char *end);

/* Returns the path of a file in memory that holds @contents until the next call. */
const char *fuzz_file(struct emstar_text contents);

bool fuzz_same(struct emstar_text a, struct emstar_text b);
bool fuzz_starts_with(const char *text, const char *start);

#endif
