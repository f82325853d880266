// SPDX-License-Identifier: MIT

#include <inttypes.h>
#include <string.h>

#include "cli/item.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "typed.h"

int typed_input_start(struct typed_input *input, struct lines *lines)
{
	if (!input->path)
		return EXIT_SUCCESS;
	input->value = new_buf();
	if (emstar_schema_load(input->path, &input->schema, input->value))
		return fail("%s", emstar_buf_len(input->value) ? emstar_buf_data(input->value) :
								 "out of memory");
	lines->limit = longest_text_of(input->schema);
	lines->splits = false;
	lines->if_too_long = "it is skipped; give one JSON object on each line";
	return EXIT_SUCCESS;
}

enum typed_line typed_input_read(struct typed_input *input, const struct lines *lines,
				 const char *line, size_t len)
{
	size_t bom = strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3;
	int err;

	/* It was too long, which has been said. */
	if (!len)
		return LINE_WRONG;
	if (bom + strspn(line + bom, " \t\r\n") == len)
		return LINE_BLANK;
	err = emstar_schema_scan(EMSTAR_OPTS(scan, .schema = input->schema, .text = line,
					     .len = len - 1),
				 input->value);
	if (!err)
		return LINE_VALUE;
	say_ratelimited("%s: line %" PRIu64 " is skipped: %s", lines->name, lines->number + 1,
			emstar_buf_len(input->value) ? emstar_buf_data(input->value) :
						       strerror(-err));
	return LINE_WRONG;
}

void typed_input_release(struct typed_input *input)
{
	emstar_schema_free(input->schema);
	emstar_buf_free(input->value);
}
