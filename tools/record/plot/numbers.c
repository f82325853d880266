// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <string.h>

#include "../format/field.h"
#include "cli/alloc.h"
#include "numbers.h"

/* A list of fields is cut after about this many bytes. */
#define LIST_MAX 1000

struct search {
	const char *wanted;
	number_fn take;
	void *data;
	struct emstar_buf *path;
	size_t found;
	bool stopped;
};

static bool is_at_or_below(const char *path, const char *top)
{
	size_t len = strlen(top);

	return !strncmp(path, top, len) && (!path[len] || path[len] == '.' || path[len] == '[');
}

static void search_fields(struct search *search, const struct emstar_schema *schema, size_t offset);

static void search_element(struct search *search, const struct emstar_field *field, size_t offset)
{
	const char *path = emstar_buf_data(search->path);
	const struct number number = { path, field->unit ?: "", field->type, offset };
	bool wanted = !search->wanted || is_at_or_below(path, search->wanted);

	if (field->nested && (wanted || is_at_or_below(search->wanted, path))) {
		emstar_buf_puts(search->path, ".");
		search_fields(search, field->nested, offset);
	} else if (wanted) {
		search->found++;
		search->stopped = !search->take(&number, search->data);
	}
}

static void search_fields(struct search *search, const struct emstar_schema *schema, size_t offset)
{
	size_t len = emstar_buf_len(search->path);

	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct emstar_field *field = &schema->fields[i];
		size_t count = field->type == EMSTAR_FIELD_CHAR ? 0 : field->count ?: 1;

		for (size_t n = 0; n < count && !search->stopped; n++) {
			emstar_buf_truncate(search->path, len);
			emstar_buf_puts(search->path, field->name);
			if (field->count)
				emstar_buf_printf(search->path, "[%zu]", n);
			search_element(search, field,
				       offset + field->offset + n * element_size(field));
		}
	}
}

size_t numbers_find(const struct emstar_schema *schema, const char *path, number_fn take,
		    void *data)
{
	struct search search = { path, take, data, new_buf() };

	search_fields(&search, schema, 0);
	emstar_buf_free(search.path);
	return search.found;
}

static void list_fields(struct emstar_buf *list, const struct emstar_schema *schema,
			const char *prefix)
{
	for (size_t i = 0; i < schema->nr_fields && emstar_buf_len(list) <= LIST_MAX; i++) {
		const struct emstar_field *field = &schema->fields[i];
		const char *dot = field->nested ? "." : "";
		char *path = field->count ? format_text("%s%s[0..%u]%s", prefix, field->name,
							field->count - 1, dot) :
					    format_text("%s%s%s", prefix, field->name, dot);

		if (field->nested)
			list_fields(list, field->nested, path);
		else if (field->type != EMSTAR_FIELD_CHAR)
			emstar_buf_printf(list, "%s%s", emstar_buf_len(list) ? ", " : "", path);
		free(path);
	}
}

char *numbers_list(const struct emstar_schema *schema)
{
	struct emstar_buf *list = new_buf();
	char *text;

	list_fields(list, schema, "");
	text = format_text("%s%s", emstar_buf_data(list),
			   emstar_buf_len(list) > LIST_MAX ? ", ..." : "");
	emstar_buf_free(list);
	return text;
}

#define READ(type, at) (*(type *)memcpy(&(type){ 0 }, at, sizeof(type)))

long double number_read(uint32_t type, const void *at)
{
	switch (type) {
	case EMSTAR_FIELD_BOOL:
		return READ(uint8_t, at) != 0;
	case EMSTAR_FIELD_INT8:
		return READ(int8_t, at);
	case EMSTAR_FIELD_UINT8:
		return READ(uint8_t, at);
	case EMSTAR_FIELD_INT16:
		return READ(int16_t, at);
	case EMSTAR_FIELD_UINT16:
		return READ(uint16_t, at);
	case EMSTAR_FIELD_INT32:
		return READ(int32_t, at);
	case EMSTAR_FIELD_UINT32:
		return READ(uint32_t, at);
	case EMSTAR_FIELD_INT64:
		return READ(int64_t, at);
	case EMSTAR_FIELD_UINT64:
		return READ(uint64_t, at);
	case EMSTAR_FIELD_FLOAT32:
		return READ(float, at);
	default:
		return READ(double, at);
	}
}

/* The command never sets a locale, so the decimal point is always '.'. */
bool number_parse(const char *text, size_t len, long double *value)
{
	char word[512], *end;

	for (; len && isspace((unsigned char)*text); len--)
		text++;
	while (len && (isspace((unsigned char)text[len - 1]) || !text[len - 1]))
		len--;
	if (!len || len >= sizeof(word) || memchr(text, '\0', len))
		return false;
	*(char *)mempcpy(word, text, len) = '\0';
	if (!strcmp(word, "true") || !strcmp(word, "false")) {
		*value = *word == 't';
		return true;
	}
	*value = strtold(word, &end);
	/* Only integers need more than a double, and an axis could overflow with a larger range. */
	if (!(*value >= -0x1p64 && *value <= 0x1p64) || word[strspn(word, "+-0123456789")])
		*value = (double)*value;
	return !*end;
}
