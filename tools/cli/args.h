/* SPDX-License-Identifier: MIT */
/* Verbs and their options, and the parser of the command line. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include <limits.h>
#include <stdnoreturn.h>

#include <emstar/base.h>

#define EXIT_USAGE 2
#define ANY_NUMBER INT_MAX

/**
 * struct verb - a subcommand of emstar, such as "ls" or "serve status"
 * @name: the words that follow "emstar"
 * @operands: the rest of the usage line
 * @summary: one line, for lists of verbs
 * @details: the rest of its help
 * @noun: what messages call its first operand, or NULL if that is a device's name
 * @min_operands: the fewest operands that it takes
 * @max_operands: the most operands that it takes, or ANY_NUMBER
 * @runs_command: what follows "--" is a command, not more operands
 * @may_run_command: like @runs_command, but the command is optional, and needs no "--" if it
 *                   follows the last operand
 * @run: gets the arguments from the verb's last word on, and returns the exit status
 */
struct verb {
	const char *name;
	const char *operands;
	const char *summary;
	const char *details;
	const char *noun;
	int min_operands;
	int max_operands;
	bool runs_command;
	bool may_run_command;
	int (*run)(int argc, char **argv);
};

/**
 * struct flag - an option of a verb; a table of them ends with an empty one
 * @name: the long form
 * @letter: the short form, or 0
 * @value: what the help calls its value, or NULL if it takes none
 * @take: parses the value and stores it at @to. Returns NULL on success, or else a description of
 *        the values that it accepts.
 * @to: passed to @take
 * @help: one line
 */
struct flag {
	const char *name;
	char letter;
	const char *value;
	const char *(*take)(const char *text, void *to);
	void *to;
	const char *help;
};

/* An array of arguments, terminated by NULL */
struct words {
	char **word;
	int count;
};

struct args {
	struct words operands;
	struct words command;
};

const char *take_switch(const char *text, void *to); /* bool */
const char *take_text(const char *text, void *to); /* const char * */
const char *take_duration(const char *text, void *to); /* int64_t nanoseconds */
const char *take_deadline(const char *text, void *to); /* likewise, but not 0 */
const char *take_count(const char *text, void *to); /* uint64_t, at least 1 */
const char *take_backlog(const char *text, void *to); /* uint64_t: 0 or more, or "all" */

/* Reads a size such as "4096", "256k" or "1.5GiB". Returns whether it is one, within the bounds. */
bool parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *size);

/*
 * Parses the options and operands of @verb. It reorders @argv, and the result points into @argv.
 * Like run_verb(), it exits after --help and after wrong usage.
 */
struct args parse_args(const struct verb *verb, const struct flag *flags, int argc, char **argv);

/* Runs the verb that argv[1] names. @verbs, terminated by NULL, are the subcommands of @parent. */
int run_verb(const struct verb *parent, const struct verb *const *verbs, int argc, char **argv);

noreturn void usage_error(const struct verb *verb, const char *format, ...) EMSTAR_PRINTF(2, 3);

#endif
