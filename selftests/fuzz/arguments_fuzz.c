// SPDX-License-Identifier: MIT
/* Each line of the input is an argument of a module, and the value of one of the command's flags. */
#include <inttypes.h>
#include <stdio.h>

#include <emstar/log.h>

#include "cli/args.h"
#include "fuzz.h"
#include "module/module.h"

#define ARGS_MAX 16

static int read_args(int argc, char **argv, struct emstar_module_args *args)
{
	return emstar_module_args_read(
		EMSTAR_OPTS(module, .name = "own", .argc = &argc, .argv = argv), args);
}

static void check_module(int argc, char **argv)
{
	struct emstar_module_args args, plain;
	int err = read_args(argc, argv, &args), left = argc, found = 0;
	char *rest[ARGS_MAX + 1];

	REQUIRE(!err || err == -ESHUTDOWN || (err == -EINVAL && emstar_buf_len(fuzz_log)));
	if (err)
		return;
	REQUIRE(*args.name && args.level >= EMSTAR_LOG_CRIT && args.level <= EMSTAR_LOG_DEBUG);

	/* The program's own stay in their order, and none of the library's is among them. */
	memcpy(rest, argv, sizeof(rest));
	emstar_module_args_remove(&left, rest);
	for (int i = 0; i < argc; i++)
		found += argv[i] == rest[found];
	REQUIRE(left && found == left && !rest[left]);
	REQUIRE(!read_args(1, argv, &plain) && !read_args(left, rest, &args));
	REQUIRE(args.level == plain.level && !strcmp(args.name, plain.name));
}

static void check_value(const char *text)
{
	int64_t ns = -1, deadline;
	uint64_t count = 0, again;
	char printed[32];

	/* Only what is accepted is stored. */
	REQUIRE(take_duration(text, &ns) ? ns == -1 : ns >= 0);
	REQUIRE(take_deadline(text, &deadline) ? ns <= 0 : ns > 0 && deadline == ns);
	REQUIRE(take_count(text, &count) ? !count : count > 0);
	if (!count)
		return;
	snprintf(printed, sizeof(printed), "%" PRIu64, count);
	REQUIRE(!take_count(printed, &again) && again == count);
	REQUIRE(!take_backlog(text, &again) && again == count);
}

void fuzz(struct emstar_text input)
{
	static FILE *help;
	char *argv[ARGS_MAX + 1] = { "program" };
	int argc = 1;

	help = help ?: freopen("/dev/null", "w", stdout);
	for (; input.len && argc < ARGS_MAX; argc++) {
		argv[argc] = fuzz_take_line(&input);
		check_value(argv[argc]);
	}
	check_module(argc, argv);
}
