// SPDX-License-Identifier: MIT
/* Parses the command line: chooses a verb, reads its options and prints its help. */

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "output.h"

#define FLAGS_MAX 16

/* getopt_long() returns FIRST_LONG + i for the long form of flag i. */
#define FIRST_LONG 256

struct getopt_tables {
	struct option longs[FLAGS_MAX + 2];
	char shorts[2 * FLAGS_MAX + 4];
};

const char *take_switch(const char *text, void *to)
{
	*(bool *)to = true;
	return NULL;
}

const char *take_text(const char *text, void *to)
{
	*(const char **)to = text;
	return NULL;
}

static double unit_length(const char *unit)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 },  { "us", 1e3 }, { "ms", 1e6 },   { "", 1e9 },
		{ "s", 1e9 }, { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 },
	};

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++)
		if (!strcasecmp(unit, units[i].name))
			return units[i].ns;
	return 0;
}

const char *take_duration(const char *text, void *to)
{
	char *end;
	double number = strtod(text, &end);
	double unit = unit_length(end + strspn(end, " "));

	/* The comparison is negated so that it rejects NaN too. */
	if (end == text || !unit || !(number >= 0))
		return "a time such as 5, 0.5 or 500ms (the units are ns, us, ms, s, m and h)";
	number *= unit;
	*(int64_t *)to = number < (double)EMSTAR_FOREVER ? (int64_t)number : EMSTAR_FOREVER;
	return NULL;
}

const char *take_deadline(const char *text, void *to)
{
	const char *expected = take_duration(text, to);

	if (expected)
		return expected;
	return *(int64_t *)to ? NULL : "a time longer than 0";
}

const char *take_count(const char *text, void *to)
{
	long long count;
	char *end;

	errno = 0;
	count = strtoll(text, &end, 10);
	if (errno || *end || count < 1)
		return "a whole number, 1 or more";
	*(uint64_t *)to = count;
	return NULL;
}

const char *take_backlog(const char *text, void *to)
{
	*(uint64_t *)to = strcasecmp(text, "all") ? 0 : EMSTAR_BACKLOG_ALL;
	if (*(uint64_t *)to || !strcmp(text, "0") || !take_count(text, to))
		return NULL;
	return "a whole number, or 'all'";
}

/* Returns 0 if @unit is none. With or without "iB" or "B", a unit is a power of 1,024. */
static uint64_t unit_size(const char *unit)
{
	static const char letters[] = "kmgt";
	const char *letter = *unit ? strchr(letters, tolower((unsigned char)*unit)) : NULL;

	if (letter)
		unit += strcasecmp(unit + 1, "ib") ? 1 : 2;
	if (*unit && strcasecmp(unit, "b"))
		return 0;
	return letter ? 1ULL << 10 * (letter - letters + 1) : 1;
}

bool parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *size)
{
	char *end;
	double number = strtod(text, &end);

	number *= unit_size(end + strspn(end, " "));
	if (!(number >= min && number <= max))
		return false;
	*size = number;
	return true;
}

static void print_usage(FILE *to, const struct verb *verb)
{
	fprintf(to, "usage: emstar %s%s%s\n", verb->name, *verb->name ? " " : "", verb->operands);
}

void usage_error(const struct verb *verb, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	print_usage(stderr, verb);
	fprintf(stderr, "Try 'emstar %s%s--help'.\n", verb->name, *verb->name ? " " : "");
	exit(EXIT_USAGE);
}

static void print_flag(const struct flag *flag)
{
	char form[32];

	snprintf(form, sizeof(form), "%s %s", flag->name, flag->value ?: "");
	if (flag->letter)
		printf("  -%c, --%-20s %s\n", flag->letter, form, flag->help);
	else
		printf("      --%-20s %s\n", form, flag->help);
}

static noreturn void help_with_flags(const struct verb *verb, const struct flag *flags)
{
	print_usage(stdout, verb);
	printf("\n%s.\n%s\n", verb->summary, verb->details);
	for (; flags->name; flags++)
		print_flag(flags);
	print_flag(&(struct flag){ "help", 'h', .help = "print this help" });
	exit(flush_output());
}

static const char *last_word(const char *words)
{
	const char *space = strrchr(words, ' ');

	return space ? space + 1 : words;
}

static noreturn void help_with_verbs(const struct verb *parent, const struct verb *const *verbs)
{
	print_usage(stdout, parent);
	printf("\n%s.\n\n", parent->summary);
	for (; *verbs; verbs++)
		printf("  %-8s %s\n", last_word((*verbs)->name), (*verbs)->summary);
	printf("\n%s", parent->details);
	exit(flush_output());
}

static void fill_tables(struct getopt_tables *tables, const struct flag *flags)
{
	char *shorts = stpcpy(tables->shorts, "+:h");
	int i;

	for (i = 0; flags[i].name; i++) {
		assert(i < FLAGS_MAX);
		tables->longs[i] = (struct option){
			.name = flags[i].name,
			.has_arg = flags[i].value ? required_argument : no_argument,
			.val = FIRST_LONG + i,
		};
		if (flags[i].letter)
			*shorts++ = flags[i].letter;
		if (flags[i].letter && flags[i].value)
			*shorts++ = ':';
	}
	tables->longs[i] = (struct option){ .name = "help", .val = 'h' };
}

static const struct flag *find_flag(const struct flag *flags, int code)
{
	for (int i = 0; flags[i].name; i++)
		if (code == FIRST_LONG + i || code == flags[i].letter)
			return &flags[i];
	return NULL;
}

static void take_flag(const struct verb *verb, const struct flag *flags, int argc, char **argv)
{
	struct getopt_tables tables = {};
	const char *word = argv[optind];
	const struct flag *flag;
	const char *expected;
	int code;

	fill_tables(&tables, flags);
	code = getopt_long(argc, argv, tables.shorts, tables.longs, NULL);
	if (code == 'h')
		help_with_flags(verb, flags);
	if (code == ':')
		usage_error(verb, "%s needs a value", word);
	flag = find_flag(flags, code);
	if (!flag)
		usage_error(verb, "unknown option '%s'", word);
	expected = flag->take(optarg, flag->to);
	if (expected)
		usage_error(verb, "--%s takes %s, not '%s'", flag->name, expected, optarg);
}

/* A negative number is an operand, so that "emstar set heater/target -5" works. */
static bool is_flag(const char *word)
{
	return word[0] == '-' && word[1] && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

static void check_args(const struct verb *verb, const struct args *args)
{
	const struct words *operands = &args->operands;

	if (verb->noun && verb->min_operands && (!operands->count || !*operands->word[0]))
		usage_error(verb, "a %s is missing", verb->noun);
	if (operands->count < verb->min_operands)
		usage_error(verb, "%s is missing",
			    operands->count ? "a value" : "the name of a device");
	if (operands->count && !*operands->word[0])
		usage_error(verb, "the name of the device is empty");
	if (verb->runs_command && !args->command.count)
		usage_error(verb, "a command must follow '--'");
	if (operands->count > verb->max_operands)
		usage_error(verb, "unexpected argument '%s'", operands->word[verb->max_operands]);
}

struct args parse_args(const struct verb *verb, const struct flag *flags, int argc, char **argv)
{
	/* Operands are collected at the start of argv, over the arguments that have been parsed. */
	struct args args = { .operands.word = argv };

	while (optind < argc && strcmp(argv[optind], "--")) {
		if (is_flag(argv[optind]))
			take_flag(verb, flags, argc, argv);
		else if (verb->may_run_command && args.operands.count == verb->max_operands)
			break;
		else
			argv[args.operands.count++] = argv[optind++];
	}
	if (optind < argc && !strcmp(argv[optind], "--"))
		optind++;
	while (optind < argc && !verb->runs_command && !verb->may_run_command)
		argv[args.operands.count++] = argv[optind++];
	argv[args.operands.count] = NULL;
	args.command = (struct words){ argv + optind, argc - optind };

	check_args(verb, &args);
	return args;
}

int run_verb(const struct verb *parent, const struct verb *const *verbs, int argc, char **argv)
{
	if (argc < 2)
		usage_error(parent, "a %s is missing", parent->noun);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		help_with_verbs(parent, verbs);
	for (; *verbs; verbs++)
		if (!strcmp(argv[1], last_word((*verbs)->name)))
			return (*verbs)->run(argc - 1, argv + 1);
	usage_error(parent, "unknown %s '%s'", parent->noun, argv[1]);
}
