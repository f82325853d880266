// SPDX-License-Identifier: MIT
/* Tables of commands and the files of options, with each allocation failing in turn. */
#include <emstar/command.h>

#include "kselftest_harness.h"
#include "pattern/option.h"
#include "shortage.h"

static int do_nothing(struct emstar_event *event, const struct emstar_args *args,
		      struct emstar_buf *reply, void *data)
{
	return EMSTAR_RENEW;
}

static void parse_a_command(const void *line)
{
	const struct emstar_param params[] = {
		{ .name = "text", .type = EMSTAR_PARAM_STRING, .help = long_text() },
		{ .name = "other", .type = EMSTAR_PARAM_STRING, .initial = long_text() },
		{}
	};
	const struct emstar_command table[] = { { "say", do_nothing, .params = params }, {} };
	struct emstar_commands *commands;
	const struct emstar_args *args;
	struct emstar_buf *reply;

	RETRY(emstar_commands_new(table, &commands));
	REQUIRE(strstr(emstar_commands_get_usage(commands), long_text()));
	RETRY(emstar_buf_new(0, &reply));
	RETRY(emstar_commands_parse(commands, line, strlen(line), reply, &args));
	REQUIRE(!strcmp(emstar_args_get(args, "text")->text, long_text()));
	REQUIRE(!strcmp(emstar_args_get(args, "other")->text, long_text()));
	REQUIRE(!*trial.log);
	emstar_buf_free(reply);
	emstar_commands_free(commands);
}

TEST(no_argument_of_a_command_is_cut_short)
{
	char line[512];

	snprintf(line, sizeof(line), "say text='%s'", long_text());
	ASSERT_LT(0, fail_each_allocation(parse_a_command, line));
}

static int start_option(struct emstar_option *option, const char *directory)
{
	struct emstar_server_opts device;

	emstar_option_release(option);
	*option = (struct emstar_option){ 0 };
	return emstar_option_init(
		option,
		EMSTAR_OPTS(option, .name = "motto", .directory = directory,
			    .param = { .type = EMSTAR_PARAM_STRING, .min = "0", .max = "999" },
			    .flags = EMSTAR_OPTION_SAVED),
		&device);
}

static void save_and_restore(const void *unused)
{
	struct emstar_option option = { 0 };

	RETRY(start_option(&option, "state"));
	RETRY(emstar_option_change(&option, emstar_text_of(long_text())));
	RETRY(start_option(&option, "state"));
	REQUIRE(!strcmp(option.value.text, long_text()) && !option.store.rejected);
	emstar_option_release(&option);
	REQUIRE(!unlink("state/motto.option") && !rmdir("state"));
}

TEST(a_saved_value_is_never_taken_for_a_damaged_one)
{
	char dir[] = "/tmp/emstar-shortage.XXXXXX";

	ASSERT_NE(NULL, mkdtemp(dir));
	ASSERT_EQ(0, chdir(dir));
	EXPECT_LT(25, fail_each_allocation(save_and_restore, NULL));
	EXPECT_EQ(0, rmdir(dir));
}

TEST_HARNESS_MAIN
