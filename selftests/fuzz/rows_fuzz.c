// SPDX-License-Identifier: MIT
/* The input is the text of one of the kernel's lists, and is read as each of them. */
#include "dev/rows.h"
#include "fuzz.h"

static const char *name_of(const struct emstar_buf *rows, size_t at)
{
	return at < emstar_buf_len(rows) ? *(const char *const *)(emstar_buf_data(rows) + at) :
					   NULL;
}

static size_t count_rows(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n' && text[1];
	return count;
}

static void check(const struct emstar_row_format *format, struct emstar_text text)
{
	struct emstar_buf *all = fuzz_buf(), *some = fuzz_buf();
	int err = emstar_rows_parse(format, fuzz_string(text), "", all);
	size_t next = 0;
	const char *name;

	REQUIRE(!err || err == -EBADMSG);
	if (err)
		return;
	REQUIRE(emstar_buf_len(all) == count_rows(fuzz_string(text)) * format->size);

	/* A directory's rows are just those of the whole list that lie in it. */
	REQUIRE(!emstar_rows_parse(format, fuzz_string(text), "gps/", some));
	for (size_t at = 0; (name = name_of(all, at)); at += format->size) {
		REQUIRE(!strpbrk(name, "\t\n"));
		if (!fuzz_starts_with(name, "gps/"))
			continue;
		REQUIRE(!strcmp(name + strlen("gps/"), name_of(some, next) ?: "\n"));
		next += format->size;
	}
	REQUIRE(next == emstar_buf_len(some));
}

void fuzz(struct emstar_text input)
{
	for (int kind = EMSTAR_LISTING_DEVICES; kind <= EMSTAR_LISTING_REQUESTS; kind++)
		check(emstar_row_format(kind), input);
}
