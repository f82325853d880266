// SPDX-License-Identifier: MIT
/* The input is a system file. */
#include <ctype.h>
#include <inttypes.h>

#include "fuzz.h"
#include "supervisor/config/system.h"

static bool has(const struct module_list *list, size_t index)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->index[i] == index)
			return true;
	return false;
}

static void check_module(const struct system *system, size_t index)
{
	const struct module *module = &system->modules[index];

	REQUIRE(system_find(system, module->name) == module);
	REQUIRE(*module->name && *module->name != '.' && !strchr(module->name, '/'));
	REQUIRE(*module->argv[0] == '/' || (*module->argv[0] && !strchr(module->argv[0], '/')));
	REQUIRE(*module->directory == '/');
	REQUIRE(module->start_timeout >= EMSTAR_MS(1) && module->stop_timeout >= EMSTAR_MS(1));
	for (size_t i = 0; i < module->needs.count; i++) {
		size_t need = module->needs.index[i];

		REQUIRE(need < index && (!i || need > module->needs.index[i - 1]));
		REQUIRE(has(&system->modules[need].dependents, index));
	}
	for (size_t i = 0; i < module->dependents.count; i++)
		REQUIRE(has(&system->modules[module->dependents.index[i]].needs, index));
}

static void print_word(struct emstar_buf *file, const char *before, const char *word)
{
	emstar_buf_printf(file, "%s \"", before);
	for (; *word; word++) {
		REQUIRE(*word == '\t' || !iscntrl((unsigned char)*word));
		if (*word == '"' || *word == '\\')
			emstar_buf_puts(file, "\\");
		emstar_buf_append(file, word, 1);
	}
	emstar_buf_puts(file, "\"");
}

static void print_time(struct emstar_buf *file, const char *key, int64_t ns)
{
	if (!ns || ns == EMSTAR_FOREVER)
		emstar_buf_printf(file, "\n%s = none", key);
	else
		emstar_buf_printf(file, "\n%s = %" PRId64 "us", key, ns / 1000);
}

static void print_process(struct emstar_buf *file, const struct process_settings *process)
{
	emstar_buf_printf(file, "\npriority = %d", process->priority);
	if (process->has_nice)
		emstar_buf_printf(file, "\nnice = %d", process->nice);
	if (CPU_COUNT(&process->cpus))
		emstar_buf_printf(file, "\ncpus = %s", format_cpus(&process->cpus).text);
	for (int i = 0; i < LIMIT_KINDS; i++) {
		REQUIRE(process->limits[i].rlim_cur <= process->limits[i].rlim_max);
		if (process->has_limit[i])
			emstar_buf_printf(file, "\nlimit-%s = %s", limit_kinds[i].name,
					  format_limit(&limit_kinds[i], &process->limits[i]).text);
	}
}

static void print_module(struct emstar_buf *file, const struct system *system,
			 const struct module *module)
{
	static const char *const ready[] = { "notify", "started", "device" };
	static const char *const restart[] = { "always", "on-failure", "never" };

	emstar_buf_printf(file, "\n[%s]\nexec =", module->name);
	for (char **word = module->argv; *word; word++)
		print_word(file, "", *word);
	for (size_t i = 0; i < module->needs.count; i++)
		print_word(file, "\nneeds =", system->modules[module->needs.index[i]].name);
	emstar_buf_printf(file, "\nrestart = %s\nready = %s", restart[module->restart],
			  ready[module->ready]);
	if (module->ready_device)
		print_word(file, "", module->ready_device);
	print_time(file, "start-timeout", module->start_timeout);
	print_time(file, "stop-timeout", module->stop_timeout);
	print_time(file, "watchdog", module->watchdog);
	emstar_buf_printf(file, "\nkeep-devices = %s", module->keep_devices ? "yes" : "no");
	if (module->user)
		print_word(file, "\nuser =", module->user);
	for (char **group = module->groups; *group; group++)
		print_word(file, "\ngroups =", *group);
	print_process(file, &module->process);
	print_word(file, "\ndirectory =", module->directory);
	emstar_buf_printf(file, "\noutput = %s",
			  module->output == OUTPUT_PIPE ? "pipe" : "terminal");
	for (char **variable = module->env; *variable; variable++)
		print_word(file, "\nenv =", *variable);
}

/* @text must give the same modules in the same order, or the same error on the same line. */
static void check_alike(const struct system *system, const char *error, struct emstar_text text)
{
	char other_error[SYSTEM_ERROR_MAX];
	struct system *other = system_load(fuzz_file(text), other_error);

	REQUIRE(!strcmp(error, other_error));
	REQUIRE(!system || system->count == other->count);
	for (size_t i = 0; system && i < system->count; i++)
		REQUIRE(system_same_module(system, &system->modules[i], other, &other->modules[i]));
	system_free(other);
}

void fuzz(struct emstar_text input)
{
	const char *path = fuzz_file(input);
	char error[SYSTEM_ERROR_MAX];
	struct system *system = system_load(path, error);
	struct emstar_buf *printed = fuzz_buf();

	if (system) {
		for (size_t i = 0; i < system->count; i++) {
			check_module(system, i);
			print_module(printed, system, &system->modules[i]);
		}
		check_alike(system, "", fuzz_text(printed));
	} else {
		REQUIRE(fuzz_starts_with(error, path) && !strpbrk(error, "\r\n"));
		REQUIRE(strstr(error, ": ") && strstr(error, ": ")[2]);
	}
	/* As another editor might save it: with a mark, CRLF and indentation */
	check_alike(system, error,
		    fuzz_surround(BYTE_ORDER_MARK, fuzz_line_ends(input, "\r\n\t "), ""));
	system_free(system);
}
