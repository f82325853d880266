// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <emstar/log.h>
#include <json-c/linkhash.h>

#include "fuzz.h"

struct kept {
	struct kept *next;
	struct emstar_buf *buf;
	void *memory;
};

static struct kept *kept;
struct emstar_buf *fuzz_log;

void fuzz_fail(const char *file, int line, const char *property)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
	abort();
}

static struct kept *keep(void)
{
	struct kept *new = malloc(sizeof(*new));

	REQUIRE(new);
	*new = (struct kept){ .next = kept };
	kept = new;
	return new;
}

void *fuzz_keep(void *memory)
{
	REQUIRE(memory);
	keep()->memory = memory;
	return memory;
}

struct emstar_buf *fuzz_buf(void)
{
	REQUIRE(!emstar_buf_new(0, &keep()->buf));
	return kept->buf;
}

struct emstar_text fuzz_text(const struct emstar_buf *buf)
{
	REQUIRE(!emstar_buf_error(buf));
	return (struct emstar_text){ emstar_buf_data(buf), emstar_buf_len(buf) };
}

char *fuzz_string(struct emstar_text text)
{
	return fuzz_keep(strndup(text.data, text.len));
}

char *fuzz_take_line(struct emstar_text *text)
{
	const char *end = memchr(text->data, '\n', text->len);
	struct emstar_text line = emstar_text_take(text, end ? end - text->data : text->len);

	emstar_text_take(text, !!end);
	return fuzz_string(line);
}

struct emstar_text fuzz_surround(const char *before, struct emstar_text text, const char *after)
{
	struct emstar_buf *buf = fuzz_buf();

	emstar_buf_puts(buf, before);
	emstar_buf_append(buf, text.data, text.len);
	emstar_buf_puts(buf, after);
	return fuzz_text(buf);
}

struct emstar_text fuzz_line_ends(struct emstar_text text, const char *end)
{
	struct emstar_buf *buf = fuzz_buf();

	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] != '\r' && text.data[i] != '\n')
			emstar_buf_append(buf, &text.data[i], 1);
		else if (text.data[i] == '\r' || !i || text.data[i - 1] != '\r')
			emstar_buf_puts(buf, end);
	}
	return fuzz_text(buf);
}

/* It is the standard input, so that neither its path nor its directory differs between runs. */
const char *fuzz_file(struct emstar_text contents)
{
	int fd = memfd_create("input", 0);

	REQUIRE(fd >= 0 && write(fd, contents.data, contents.len) == (ssize_t)contents.len);
	REQUIRE(fd == STDIN_FILENO || (dup2(fd, STDIN_FILENO) == STDIN_FILENO && !close(fd)));
	return "/dev/stdin";
}

bool fuzz_same(struct emstar_text a, struct emstar_text b)
{
	return a.len == b.len && !memcmp(a.data, b.data, a.len);
}

bool fuzz_starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void take_message(int level, const char *message, void *data)
{
	emstar_buf_printf(fuzz_log, "%s\n", message);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	emstar_log_set_sink(take_message, NULL);
	/* The usual hash is seeded at random, and libFuzzer learns from the keys that collide. */
	return json_global_set_string_hash(JSON_C_STR_HASH_PERLLIKE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_log = fuzz_buf();
	fuzz((struct emstar_text){ (const char *)data, size });
	while (kept) {
		struct kept *old = kept;

		kept = old->next;
		emstar_buf_free(old->buf);
		free(old->memory);
		free(old);
	}
	return 0;
}
