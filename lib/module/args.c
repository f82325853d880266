// SPDX-License-Identifier: MIT
/*
 * Parses the arguments that all modules take. It does not use getopt(), which would reorder the
 * other arguments and has global state.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <emstar/log.h>

#include "base/text.h"
#include "module/module.h"

#define LEVELS "critical, error, warning, notice, info or debug"

enum key {
	KEY_NAME,
	KEY_LEVEL,
	KEY_VERBOSE,
	KEY_VERSION,
	KEY_HELP,
	KEY_OTHER
};

static const struct {
	const char *word;
	bool has_value;
} keys[KEY_OTHER] = {
	[KEY_NAME] = { "--name", true },	[KEY_LEVEL] = { "--log-level", true },
	[KEY_VERBOSE] = { "--verbose", false }, [KEY_VERSION] = { "--version", false },
	[KEY_HELP] = { "--help", false },
};

static const char help[] = "Options of every module:\n"
			   "  --name NAME        the directory of its devices\n"
			   "  --log-level LEVEL  " LEVELS "\n"
			   "  --verbose          the same as --log-level debug\n"
			   "  --version          print the version\n"
			   "  --help             print this text";

struct cursor {
	char **next, **end;
	const char *value; /* of the last key; empty if it has none */
};

static bool has_more(const struct cursor *at)
{
	return at->next < at->end && strcmp(*at->next, "--") != 0;
}

static enum key take(struct cursor *at)
{
	const char *word = *at->next++;
	size_t len = strcspn(word, "=");

	at->value = "";
	for (enum key key = 0; key < KEY_OTHER; key++) {
		if (strncmp(word, keys[key].word, len) != 0 || keys[key].word[len])
			continue;
		if (!keys[key].has_value)
			return word[len] ? KEY_OTHER : key;
		if (word[len])
			at->value = word + len + 1;
		else if (has_more(at))
			at->value = *at->next++;
		return key;
	}
	return KEY_OTHER;
}

static int read_level(const char *value, int *level)
{
	struct emstar_text text = emstar_text_trim(emstar_text_of(value));

	for (*level = EMSTAR_LOG_CRIT; *level <= EMSTAR_LOG_DEBUG; ++*level)
		if (emstar_text_equal(text, emstar_text_of(emstar_log_level_name(*level))))
			return 0;
	emstar_log(EMSTAR_LOG_ERROR, "--log-level: '%s' is not " LEVELS, value);
	return -EINVAL;
}

static int print_and_stop(const char *before, const char *text)
{
	if ((before && printf("%s\n\n", before) < 0) || puts(text) < 0 || fflush(stdout))
		return -errno;
	return -ESHUTDOWN;
}

static int read_one(const struct emstar_module_opts *opts, struct cursor *at,
		    struct emstar_module_args *args)
{
	enum key key = take(at);

	if (key != KEY_OTHER && keys[key].has_value && !*at->value) {
		emstar_log(EMSTAR_LOG_ERROR, "%s needs a value", keys[key].word);
		return -EINVAL;
	}
	switch (key) {
	case KEY_NAME:
		args->name = at->value;
		return 0;
	case KEY_LEVEL:
		return read_level(at->value, &args->level);
	case KEY_VERBOSE:
		args->level = EMSTAR_LOG_DEBUG;
		return 0;
	case KEY_VERSION:
		return print_and_stop(NULL, opts->version ?: "unknown");
	case KEY_HELP:
		return print_and_stop(opts->usage, help);
	default:
		return 0;
	}
}

static const char *default_name(const struct emstar_module_opts *opts)
{
	const char *given = secure_getenv("EMSTAR_NAME");

	if (given && *given)
		return given;
	return opts->name ?: program_invocation_short_name;
}

int emstar_module_args_read(const struct emstar_module_opts *opts, struct emstar_module_args *args)
{
	struct cursor at;
	int err = 0;

	args->name = default_name(opts);
	args->level = emstar_log_get_level();
	if (!opts->argc || *opts->argc < 2)
		return 0;
	at = (struct cursor){ .next = opts->argv + 1, .end = opts->argv + *opts->argc };
	while (!err && has_more(&at))
		err = read_one(opts, &at, args);
	return err;
}

void emstar_module_args_remove(int *argc, char **argv)
{
	struct cursor at;
	int kept = 1;

	if (!argc || *argc < 2)
		return;
	at = (struct cursor){ .next = argv + 1, .end = argv + *argc };
	while (has_more(&at))
		if (take(&at) == KEY_OTHER)
			argv[kept++] = at.next[-1];
	while (at.next < at.end)
		argv[kept++] = *at.next++;
	if (kept < *argc)
		argv[kept] = NULL;
	*argc = kept;
}
