/* SPDX-License-Identifier: MIT */
/* The pieces of words and JSON. Each function takes its piece off the front of @text. */
#ifndef EMSTAR_SCHEMA_TOKEN_H
#define EMSTAR_SCHEMA_TOKEN_H

#include "base/text.h"

void emstar_token_skip_space(struct emstar_text *text);

/* Takes @c if it is next, after any spaces. */
bool emstar_token_char(struct emstar_text *text, char c);

/* Takes all up to a space or one of @ends. */
struct emstar_text emstar_token_word(struct emstar_text *text, const char *ends);

/*
 * Takes the rest of a JSON string whose opening quote has been taken, and appends its bytes to
 * @buf. Returns NULL, or a phrase that says what is wrong.
 */
const char *emstar_token_string(struct emstar_text *text, struct emstar_buf *buf);

#endif
