// SPDX-License-Identifier: MIT
/* Reads a system file with inih, and splits it into lines and sections. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <emstar/buf.h>
#include <ini.h>
#include <json-c/linkhash.h>

#include "cli/text.h"
#include "draft.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	struct draft *draft;
	const char *next;
	const char *end;
};

static bool check_name(struct draft *draft, const char *name)
{
	size_t len = strlen(name);

	if (!len)
		return draft_fail(draft, "the module has no name");
	if (len > SYSTEM_NAME_MAX)
		return draft_fail(draft, "a module's name may have %d bytes at most, not %zu",
				  SYSTEM_NAME_MAX, len);
	if (!is_utf8(name, len))
		return draft_fail(draft, "the name '%s' is not UTF-8", name);
	if (strstr(name, NO_BREAK_SPACE))
		return draft_fail(draft, NO_BREAK_SPACE_ERROR);
	if (*name == '.' || *name == '-')
		return draft_fail(draft, "the name '%s' may not begin with '%c'", name, *name);
	for (const char *at = name; *at; at++)
		if (isascii(*at) && !isalnum(*at) && !strchr("_-.@+", *at))
			return draft_fail(draft,
					  "the name '%s' may not hold '%c': "
					  "use letters, digits and _ - . @ +",
					  name, *at);
	return true;
}

static bool add_section(struct draft *draft, char *name)
{
	struct section *section = system_section(draft->system, name);

	if (section)
		return draft_fail(draft, "module '%s' is repeated: it is also on line %d", name,
				  section->module.line);
	if (draft->system->count == SYSTEM_MODULES_MAX)
		return draft_fail(draft, "too many modules: the limit is %d", SYSTEM_MODULES_MAX);
	section = draft_alloc(draft, sizeof(*section));
	if (!section)
		return false;
	if (lh_table_insert(draft->system->names, name, section))
		return draft_fail(draft, "out of memory");

	section->module.name = name;
	section->module.line = draft->line;
	*(draft->last ? &draft->last->next : &draft->first) = section;
	draft->last = section;
	draft->system->count++;
	section_set_defaults(draft);
	return true;
}

/*
 * Headings are parsed here because inih truncates long names, and reports neither an empty section
 * nor a repeated one.
 */
static bool take_heading(struct draft *draft, const char *heading)
{
	const char *start = heading + 1 + strspn(heading + 1, BLANKS);
	const char *end = strchr(start, ']');
	const char *rest;
	char *name;

	if (draft->last && !section_finish(draft))
		return false;
	if (!end)
		return draft_fail(draft, "']' is missing after " QUOTED, heading);
	rest = end + 1 + strspn(end + 1, BLANKS);
	if (*rest && *rest != '#' && *rest != ';')
		return draft_fail(draft, "unexpected " QUOTED " after ']'", rest);

	while (end > start && isblank((unsigned char)end[-1]))
		end--;
	name = draft_copy(draft, start, end - start);
	return name && check_name(draft, name) && add_section(draft, name);
}

static bool check_line(struct draft *draft, const char *line, size_t len)
{
	if (len > SYSTEM_LINE_MAX)
		return draft_fail(draft, "the line is too long: the limit is %d MiB",
				  SYSTEM_LINE_MAX >> 20);
	if (memchr(line, '\0', len))
		return draft_fail(draft, "there is a NUL byte: save the file as UTF-8 text");
	return true;
}

/*
 * Skips byte order marks too. If one were left on the first line, inih would skip it, and could
 * then see a heading that read_line() has missed.
 */
static const char *skip_indentation(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\v\f");
		if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			return at;
		at += strlen(BYTE_ORDER_MARK);
	}
}

/* What inih calls in place of fgets() */
static char *read_line(char *line, int size, void *data)
{
	struct reader *reader = data;
	struct draft *draft = reader->draft;
	const char *start = reader->next, *end;

	if (start == reader->end)
		return NULL;
	draft->line++;
	start = skip_indentation(start);
	for (end = start; end < reader->end && *end != '\r' && *end != '\n';)
		end++;
	if (!check_line(draft, start, end - start))
		return NULL;
	reader->next = end + (end < reader->end) + (end[0] == '\r' && end[1] == '\n');

	*(char *)mempcpy(line, start, end - start) = '\0';
	return *line != '[' || take_heading(draft, line) ? line : NULL;
}

static int take_key(void *data, const char *section, const char *key, const char *value)
{
	struct draft *draft = data;

	if (strstr(key, NO_BREAK_SPACE))
		return draft_fail(draft, NO_BREAK_SPACE_ERROR);
	if (!draft->last)
		return draft_fail(draft, QUOTED " comes before any [module]", key);
	return section_set(draft, key, value);
}

static bool parse(struct draft *draft, const char *text, size_t len)
{
	struct reader reader = { draft, text, text + len };
	int result;

	ini_use_stack = false;
	ini_initial_alloc = ini_max_line = SYSTEM_LINE_MAX + 3;
	ini_stop_on_first_error = true;
	ini_allow_multiline = false;
	/* inih would also treat a comment character inside quotes as a comment. */
	ini_allow_inline_comments = false;

	result = ini_parse_stream(read_line, &reader, take_key, draft);
	if (*draft->error)
		return false;
	if (result < 0)
		return draft_fail(draft, "out of memory");
	if (result)
		return draft_fail(draft, "expected '[module]', 'key = value' or a comment");
	if (draft->last)
		return section_finish(draft);
	draft->line = 0;
	return draft_fail(draft, "there is no module in it: each begins with a line like '[gps]'");
}

static int read_all(int fd, struct emstar_buf *text)
{
	char chunk[16384];
	struct stat status;
	ssize_t len;

	if (fstat(fd, &status))
		return -errno;
	if (status.st_size > SYSTEM_FILE_MAX)
		return -EFBIG;
	while ((len = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if (emstar_buf_len(text) + len > SYSTEM_FILE_MAX)
			return -EFBIG;
		if (emstar_buf_append(text, chunk, len))
			return emstar_buf_error(text);
	}
	return len ? -errno : 0;
}

static bool read_file(struct draft *draft, struct emstar_buf *text)
{
	int fd = open(draft->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int err = fd < 0 ? -errno : read_all(fd, text);

	if (fd >= 0)
		close(fd);
	if (err == -EFBIG)
		return draft_fail(draft, "the file is too large: the limit is %d MiB",
				  SYSTEM_FILE_MAX >> 20);
	return !err || draft_fail(draft, "cannot read it: %s", strerror(-err));
}

static bool find_directory(struct draft *draft)
{
	char *path = draft_copy(draft, draft->path, strlen(draft->path));
	char directory[PATH_MAX];

	if (!path)
		return false;
	if (!realpath(dirname(path), directory))
		return draft_fail(draft, "cannot find its directory: %s", strerror(errno));
	draft->directory = draft_copy(draft, directory, strlen(directory));
	return draft->directory;
}

bool draft_read(struct draft *draft)
{
	struct emstar_buf *text;
	bool good;

	if (emstar_buf_new(SYSTEM_FILE_MAX, &text))
		return draft_fail(draft, "out of memory");
	good = read_file(draft, text) && find_directory(draft) &&
	       parse(draft, emstar_buf_data(text), emstar_buf_len(text));
	emstar_buf_free(text);
	return good;
}
