// SPDX-License-Identifier: MIT
/* Parses and checks the value of each key in a module's section. */

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "draft.h"

/* A "key = value" line. @key has its standard spelling, and @word is @value split into words. */
struct setting {
	struct draft *draft;
	struct module *module;
	const char *key;
	const char *value;
	char **word;
	int count;
};

static bool fail_expected(const struct setting *setting, const char *what)
{
	return draft_fail(setting->draft, "'%s' takes %s, not " QUOTED, setting->key, what,
			  setting->value);
}

static bool is_word(const struct setting *setting, const char *word)
{
	return setting->count == 1 && !strcasecmp(setting->word[0], word);
}

static char *append_components(char *to, const char *path)
{
	while (*path) {
		size_t len = strcspn(path, "/");

		if (len > 1 || (len && *path != '.')) {
			*to++ = '/';
			to = mempcpy(to, path, len);
		}
		path += len + (path[len] == '/');
	}
	return to;
}

/* Drops "." and extra slashes, so that a reload does not see a respelt path as a changed one. */
static char *absolute_path(struct draft *draft, const char *path)
{
	const char *base = *path == '/' ? "" : draft->directory;
	char *whole = draft_alloc(draft, strlen(base) + strlen(path) + 2);

	if (whole && append_components(append_components(whole, base), path) == whole)
		*whole = '/';
	return whole;
}

static bool word_list_append(struct draft *draft, struct word_list *list, char *text)
{
	struct word_entry *new = draft_alloc(draft, sizeof(*new));

	if (!new)
		return false;
	*new = (struct word_entry){ .text = text, .line = draft->line };
	*(list->last ? &list->last->next : &list->first) = new;
	list->last = new;
	list->count++;
	return true;
}

static bool set_exec(const struct setting *setting)
{
	char **argv = setting->word;

	if (!*argv[0])
		return fail_expected(setting, "a program and its arguments");
	if (strchr(argv[0], '/'))
		argv[0] = absolute_path(setting->draft, argv[0]);
	setting->module->argv = argv;
	return argv[0];
}

static bool set_needs(const struct setting *setting)
{
	struct draft *draft = setting->draft;

	for (int i = 0; i < setting->count; i++)
		for (char *name, *rest = setting->word[i]; (name = strsep(&rest, ", \t"));)
			if (*name && !word_list_append(draft, &draft->last->needs, name))
				return false;
	return true;
}

static bool set_ready(const struct setting *setting)
{
	struct module *module = setting->module;

	if (is_word(setting, "notify")) {
		module->ready = READY_NOTIFY;
	} else if (is_word(setting, "started")) {
		module->ready = READY_STARTED;
	} else if (setting->count == 2 && !strcasecmp(setting->word[0], "device") &&
		   *setting->word[1]) {
		module->ready = READY_DEVICE;
		module->ready_device = setting->word[1];
	} else {
		return fail_expected(setting, "notify, started or device NAME");
	}
	return true;
}

static bool set_restart(const struct setting *setting)
{
	if (is_word(setting, "always"))
		setting->module->restart = RESTART_ALWAYS;
	else if (is_word(setting, "on-failure"))
		setting->module->restart = RESTART_ON_FAILURE;
	else if (is_word(setting, "never"))
		setting->module->restart = RESTART_NEVER;
	else
		return fail_expected(setting, "always, on-failure or never");
	return true;
}

/* Unlike the command line, the file does not allow signs, exponents or hexadecimal in a time. */
static bool parse_time(const struct setting *setting, int64_t *ns)
{
	const char *number = setting->word[0];
	const char *rest = number + strspn(number, "0123456789.");
	char text[64];

	return setting->count <= 2 && rest != number && !strpbrk(rest, "0123456789xX") &&
	       snprintf(text, sizeof(text), "%s %s", number, setting->word[1] ?: "") <
		       (int)sizeof(text) &&
	       !take_duration(setting->count == 2 ? text : number, ns);
}

static bool set_time(const struct setting *setting, int64_t *ns, int64_t none)
{
	if (is_word(setting, "none") || is_word(setting, "never") || is_word(setting, "off")) {
		*ns = none;
		return true;
	}
	if (!parse_time(setting, ns))
		return fail_expected(setting, "a time such as 5s or 500ms (the units are ms, s, m "
					      "and h), or none");
	if (!*ns && !none)
		return true;
	if (*ns < EMSTAR_MS(1) || *ns > EMSTAR_SEC(3600) * SYSTEM_HOURS_MAX)
		return draft_fail(setting->draft,
				  "'%s' takes a time from 1ms to %dh, or none, not " QUOTED,
				  setting->key, SYSTEM_HOURS_MAX, setting->value);
	/* Round to the microsecond, so that 4.1s and 4100ms compare equal. */
	*ns = (*ns + 500) / 1000 * 1000;
	return true;
}

static bool set_start_timeout(const struct setting *setting)
{
	return set_time(setting, &setting->module->start_timeout, EMSTAR_FOREVER);
}

static bool set_stop_timeout(const struct setting *setting)
{
	return set_time(setting, &setting->module->stop_timeout, EMSTAR_FOREVER);
}

static bool set_watchdog(const struct setting *setting)
{
	return set_time(setting, &setting->module->watchdog, 0);
}

static bool set_user(const struct setting *setting)
{
	if (setting->count > 1 || !*setting->word[0])
		return fail_expected(setting, "one name or number");
	setting->module->user = setting->word[0];
	return true;
}

static bool set_directory(const struct setting *setting)
{
	if (setting->count > 1 || !*setting->word[0])
		return fail_expected(setting, "one path, in quotes if it has spaces");
	setting->module->directory = absolute_path(setting->draft, setting->word[0]);
	return setting->module->directory;
}

static bool set_output(const struct setting *setting)
{
	if (is_word(setting, "terminal"))
		setting->module->output = OUTPUT_TERMINAL;
	else if (is_word(setting, "pipe"))
		setting->module->output = OUTPUT_PIPE;
	else
		return fail_expected(setting, "terminal or pipe");
	return true;
}

static bool set_keep_devices(const struct setting *setting)
{
	if (is_word(setting, "yes") || is_word(setting, "true") || is_word(setting, "on"))
		setting->module->keep_devices = true;
	else if (!is_word(setting, "no") && !is_word(setting, "false") && !is_word(setting, "off"))
		return fail_expected(setting, "yes or no");
	return true;
}

static bool is_variable(const char *text)
{
	const char *end = text;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return *end == '=' && end != text && !isdigit((unsigned char)*text);
}

static bool set_env(const struct setting *setting)
{
	const char *separator = find_joined_variables(setting->value);
	struct draft *draft = setting->draft;

	for (int i = 0; i < setting->count; i++) {
		char *word = setting->word[i];

		if (!is_variable(word))
			return draft_fail(draft,
					  "'env' takes NAME=value, with quotes around a value "
					  "that has spaces, not " QUOTED,
					  word);
		if (i + 1 < setting->count && word[strlen(word) - 1] == ',')
			return draft_fail(draft,
					  "spaces part variables, not commas: if the comma belongs "
					  "to " QUOTED ", give that a line of its own",
					  word);
		if (!word_list_append(draft, &draft->last->variables, word))
			return false;
	}
	if (separator)
		return draft_fail(draft,
				  "spaces part variables, not %s: put a space in place of the one "
				  "in " QUOTED ", or put it inside the quotes if it is a part of "
				  "the value",
				  *separator == ',' ? "commas" : "semicolons", separator);
	return true;
}

/* A key with @list set may have an empty value, and may be repeated to add to its list. */
static const struct key {
	const char *name;
	bool (*set)(const struct setting *setting);
	bool list;
} keys[] = {
	{ "exec", set_exec, false },
	{ "needs", set_needs, true },
	{ "ready", set_ready, false },
	{ "start-timeout", set_start_timeout, false },
	{ "restart", set_restart, false },
	{ "watchdog", set_watchdog, false },
	{ "stop-timeout", set_stop_timeout, false },
	{ "keep-devices", set_keep_devices, false },
	{ "user", set_user, false },
	{ "directory", set_directory, false },
	{ "output", set_output, false },
	{ "env", set_env, true },
};

static_assert(sizeof(keys) / sizeof(*keys) == SECTION_KEYS, "a section has a line for each key");

void section_set_defaults(struct draft *draft)
{
	struct module *module = &draft->last->module;

	module->ready = READY_NOTIFY;
	module->restart = RESTART_ALWAYS;
	module->start_timeout = EMSTAR_SEC(30);
	module->stop_timeout = EMSTAR_SEC(10);
	module->directory = draft->directory;
}

static bool set_key(struct draft *draft, const struct key *key, const char *value)
{
	int *line = &draft->last->key_lines[key - keys];
	struct words words;

	if (*line && !key->list)
		return draft_fail(draft, "'%s' is repeated: it is also on line %d", key->name,
				  *line);
	*line = draft->line;
	if (!split_words(draft, value, &words))
		return false;
	if (!words.count && !key->list)
		return draft_fail(draft, "'%s' has no value", key->name);
	return key->set(&(struct setting){ draft, &draft->last->module, key->name, value,
					   words.word, words.count });
}

bool section_set(struct draft *draft, const char *key, const char *value)
{
	char known[256], *end = known;

	for (int i = 0; i < SECTION_KEYS; i++)
		if (!strcasecmp(key, keys[i].name))
			return set_key(draft, &keys[i], value);

	for (int i = 0; i < SECTION_KEYS; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), keys[i].name);
	return draft_fail(draft, "unknown key " QUOTED ": the keys are %s", key, known);
}

/* Compares by name. The '=' is included, so that a name does not match a longer one. */
static int compare_variables(const void *a, const void *b)
{
	const char *left = *(char *const *)a, *right = *(char *const *)b;

	return strncmp(left, right, strcspn(left, "=") + 1);
}

static bool fail_set_twice(struct draft *draft, char *text)
{
	const struct word_entry *variable = draft->last->variables.first;

	for (; variable; variable = variable->next)
		if (!compare_variables(&variable->text, &text))
			draft->line = variable->line;
	*strchrnul(text, '=') = '\0';
	return draft_fail(draft, "the variable " QUOTED " is set twice", text);
}

static bool gather_variables(struct draft *draft)
{
	const struct word_list *variables = &draft->last->variables;
	char **env = draft_alloc(draft, (variables->count + 1) * sizeof(*env));
	size_t count = 0;

	if (!env)
		return false;
	for (const struct word_entry *variable = variables->first; variable;
	     variable = variable->next)
		env[count++] = variable->text;
	qsort(env, count, sizeof(*env), compare_variables);
	for (size_t i = 1; i < count; i++)
		if (!compare_variables(&env[i - 1], &env[i]))
			return fail_set_twice(draft, env[i]);
	draft->last->module.env = env;
	return true;
}

bool section_finish(struct draft *draft)
{
	const struct module *module = &draft->last->module;

	if (module->argv)
		return gather_variables(draft);
	draft->line = module->line;
	return draft_fail(draft, "module '%s' has no 'exec'", module->name);
}
