// SPDX-License-Identifier: MIT
/* The parsers of values and of commands, which need no device. */
#include <math.h>

#include <emstar/emstar.h>

#include "base/text.h"
#include "kselftest_harness.h"

static const struct emstar_param integer = { .type = EMSTAR_PARAM_INTEGER };
static const struct emstar_param rate = { .type = EMSTAR_PARAM_INTEGER, .min = "1", .max = "20" };
static const struct emstar_param real = { .type = EMSTAR_PARAM_REAL };
static const struct emstar_param gain = { .type = EMSTAR_PARAM_REAL, .min = "-.5", .max = "0.1" };
static const struct emstar_param boolean = { .type = EMSTAR_PARAM_BOOLEAN };
static const struct emstar_param string = { .type = EMSTAR_PARAM_STRING };
static const struct emstar_param tag = { .type = EMSTAR_PARAM_STRING, .min = "1", .max = "3" };
static const struct emstar_param mode = { .type = EMSTAR_PARAM_CHOICE, .choices = "off | Eco|max" };

static int nothing(struct emstar_event *event, const struct emstar_args *args,
		   struct emstar_buf *reply, void *data)
{
	return EMSTAR_RENEW;
}

static const struct emstar_param move_params[] = {
	{ "who", EMSTAR_PARAM_STRING, .flags = EMSTAR_PARAM_REQUIRED | EMSTAR_PARAM_POSITIONAL },
	{ "speed", EMSTAR_PARAM_REAL, .initial = "1.5", .min = "0", .max = "9", .help = "in m/s" },
	{ "note", EMSTAR_PARAM_STRING, .flags = 0 },
	{ 0 },
};

static const struct emstar_command table[] = {
	{ "move", nothing, .help = "Set off.", .params = move_params },
	{ .name = "stop", .handler = nothing },
	{ 0 },
};

static void log_to_buf(int level, const char *message, void *buf)
{
	emstar_buf_puts(buf, message);
}

FIXTURE(parser)
{
	struct emstar_buf *buf;
	struct emstar_commands *commands;
	struct emstar_scalar value;
	const struct emstar_args *args;
};

FIXTURE_SETUP(parser)
{
	ASSERT_EQ(0, emstar_buf_new(0, &self->buf));
	ASSERT_EQ(0, emstar_commands_new(table, &self->commands));
	emstar_log_set_sink(log_to_buf, self->buf);
}

FIXTURE_TEARDOWN(parser)
{
	emstar_log_set_sink(NULL, NULL);
	emstar_commands_free(self->commands);
	emstar_buf_free(self->buf);
}

#define PARSE(param, text, len) emstar_param_parse(param, text, len, self->buf, &self->value)
#define COMMAND(text, len)            \
	(emstar_buf_reset(self->buf), \
	 emstar_commands_parse(self->commands, text, len, self->buf, &self->args))
#define SAYS(part) (strstr(emstar_buf_data(self->buf), part) != NULL)
#define SHOW(input) TH_LOG("for \"%s\": %s", input, emstar_buf_data(self->buf))

TEST_F(parser, values_are_read_as_people_type_them)
{
	static const struct {
		const struct emstar_param *param;
		const char *in, *out;
		double real;
	} rows[] = {
		{ &rate, "\xef\xbb\xbf\r\n\t+010\xc2\xa0 \r\n\r\n", "10", 10 },
		{ &rate, "1", "1", 1 },
		{ &rate, "0X14", "20", 20 },
		{ &integer, "-9223372036854775808", "-9223372036854775808", -0x1p63 },
		{ &integer, "9223372036854775807", "9223372036854775807", 0x1p63 },
		{ &real, "10\n", "10", 10 },
		{ &real, "1E3", "1000", 1000 },
		{ &gain, ".10", "0.1", 0.1 },
		{ &gain, "-0.5", "-0.5", -0.5 },
		{ &boolean, "YES\r\n", "true", 1 },
		{ &boolean, "On", "true", 1 },
		{ &boolean, "0", "false", 0 },
		{ &boolean, "n", "false", 0 },
		{ &mode, " eCO\n", "Eco", 1 },
		{ &string, " 50%s \"A\"\n", "50%s \"A\"", 8 },
		{ &string, "\n", "", 0 },
		{ &tag, "abc", "abc", 3 },
	};

	for (typeof(&*rows) row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		ASSERT_EQ(0, PARSE(row->param, row->in, strlen(row->in))) SHOW(row->in);
		EXPECT_STREQ(row->out, self->value.text);
		EXPECT_TRUE(row->real == self->value.real) SHOW(row->in);
	}
}

TEST_F(parser, a_bad_value_is_refused_with_its_cause)
{
	static const struct {
		const struct emstar_param *param;
		const char *in;
		int error;
		const char *cause;
	} rows[] = {
		{ &rate, "0", -ERANGE, "'0' is below the minimum, 1" },
		{ &rate, "21", -ERANGE, "'21' is above the maximum, 20" },
		{ &rate, "\n", -EINVAL, "'' is not an integer" },
		{ &rate, "1.5", -EINVAL, "not an integer" },
		{ &rate, "1 0", -EINVAL, "not an integer" },
		{ &rate, "0x", -EINVAL, "not an integer" },
		{ &rate, "1\n2", -EINVAL, "more than one line" },
		{ &integer, "9223372036854775808", -ERANGE, "too large" },
		{ &real, "1e999", -ERANGE, "too large" },
		{ &real, "nan", -EINVAL, "not a number" },
		{ &real, "-inf", -EINVAL, "not a number" },
		{ &real, "1,5", -EINVAL, "decimal point" },
		{ &gain, "0.10000000000000002", -ERANGE, "above" },
		{ &boolean, "2", -EINVAL, "not true or false" },
		{ &mode, "ec", -EINVAL, "not one of off" },
		{ &string, "a\033[m", -EINVAL, "control character" },
		{ &tag, "abcd", -ERANGE, "3 bytes" },
	};
	char longest[EMSTAR_PARAM_TEXT_MAX + 1];

	self->value.integer = 7;
	for (typeof(&*rows) row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		EXPECT_EQ(row->error, PARSE(row->param, row->in, strlen(row->in))) SHOW(row->in);
		EXPECT_TRUE(SAYS(row->cause)) SHOW(row->in);
	}
	EXPECT_EQ(-EINVAL, PARSE(&rate, "1\0", 2));
	EXPECT_EQ(7, self->value.integer);

	memset(longest, 'x', sizeof(longest));
	EXPECT_EQ(0, PARSE(&string, longest, sizeof(longest) - 1));
	EXPECT_EQ(-ERANGE, PARSE(&string, longest, sizeof(longest)));
	EXPECT_EQ(-EINVAL, PARSE(&real, longest, sizeof(longest) - 1));
}

TEST_F(parser, reals_survive_a_round_trip)
{
	uint64_t bits = 1; /* the least double above zero */

	for (int i = 0; i < 500; i++, bits = bits * 6364136223846793005 + 1442695040888963407) {
		char text[40];
		double number;

		memcpy(&number, &bits, sizeof(number));
		if (!isfinite(number))
			continue;
		ASSERT_EQ(0, PARSE(&real, text, sprintf(text, "%.20e", number)));
		ASSERT_EQ(0, PARSE(&real, text, sprintf(text, "%s", self->value.text)));
		ASSERT_TRUE(number == self->value.real) SHOW(text);
	}
}

TEST_F(parser, commands_are_read_as_people_type_them)
{
	static const struct {
		const char *in, *who, *speed, *note;
	} rows[] = {
		{ "move gps", "gps", "1.5", "" },
		{ "\r\n MOVE\tSpeed=2.50  WHO=Gps \r\n", "Gps", "2.5", "" },
		{ "move note = it's who= a=b", NULL },
		{ "move note = it's who=a=b speed= 3", "a=b", "3", "it's" },
		{ "move note= speed=0 'a = b'", "a = b", "0", "" },
		{ "move \"\" note=\" \\\"%n\\\\ \\d'\"", "", "1.5", " \"%n\\ \\d'" },
		{ "move x note='\\\"'", "x", "1.5", "\\\"" },
	};

	for (typeof(&*rows) row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		ASSERT_EQ(row->who ? 0 : -EINVAL, COMMAND(row->in, strlen(row->in))) SHOW(row->in);
		if (!row->who)
			continue;
		EXPECT_EQ(&table[0], self->args->command);
		EXPECT_STREQ(row->who, emstar_args_get(self->args, "who")->text);
		EXPECT_STREQ(row->speed, emstar_args_get(self->args, "speed")->text);
		EXPECT_STREQ(row->note, emstar_args_get(self->args, "note")->text);
	}
	EXPECT_FALSE(emstar_args_get(self->args, "speed")->given);
	EXPECT_TRUE(emstar_args_get(self->args, "note")->given);
	EXPECT_STREQ("", emstar_args_get(self->args, "typo")->text);
	EXPECT_TRUE(SAYS("'typo'"));
}

TEST_F(parser, a_bad_command_gets_a_reply_that_names_the_fault)
{
	static const struct {
		const char *in;
		int error;
		const char *cause;
	} rows[] = {
		{ "\n", -EINVAL, "no command; use one of move, stop\n" },
		{ "fly%s x=1", -EINVAL, "unknown command 'fly%s'; use one of move, stop\n" },
		{ "move a sped=1", -EINVAL, "move: unknown key 'sped'\nusage: move [who=]TEXT" },
		{ "move a who=b", -EINVAL, "repeated key 'who'" },
		{ "move speed=1", -EINVAL, "missing key 'who'" },
		{ "stop now", -EINVAL, "unexpected word 'now'" },
		{ "move a speed=10", -ERANGE, "move: speed: '10' is above the maximum, 9" },
		{ "move \"a\\\"", -EINVAL, "no closing quote" },
		{ "move 'a'b", -EINVAL, "no space after" },
		{ "move\nstop\n", -EINVAL, "more than one line" },
	};

	for (typeof(&*rows) row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		EXPECT_EQ(row->error, COMMAND(row->in, strlen(row->in))) SHOW(row->in);
		EXPECT_TRUE(SAYS(row->cause)) SHOW(row->in);
		EXPECT_EQ(NULL, self->args);
	}
}

TEST_F(parser, help_gives_the_usage)
{
	ASSERT_EQ(0, COMMAND("Help\n", 5));
	EXPECT_EQ(NULL, self->args);
	EXPECT_STREQ("move [who=]TEXT [speed=NUMBER] [note=TEXT]\n"
		     "    Set off.\n"
		     "    who: text\n"
		     "    speed: in m/s; a number, from 0 to 9; by default 1.5\n"
		     "    note: text\n"
		     "stop\n",
		     emstar_buf_data(self->buf));
}

/* Each piece has memory of its own, so that a sanitizer sees a read past its end. */
TEST_F(parser, a_command_may_be_cut_anywhere)
{
	const char *line = "move note = \"a\\\"\" \xc2\xa0speed= 0x1 'b'";

	for (size_t len = 1; len <= strlen(line); len++) {
		char *piece = memcpy(malloc(len), line, len);
		int err = COMMAND(piece, len);

		free(piece);
		EXPECT_TRUE(err ? err == -EINVAL && SAYS("move") : self->args != NULL);
	}
	ASSERT_NE(NULL, self->args);
	EXPECT_STREQ("a\"", emstar_args_get(self->args, "note")->text);
}

TEST_F(parser, a_mistake_in_a_table_is_logged)
{
	static const struct {
		struct emstar_param param;
		const char *cause;
	} rows[] = {
		{ { .name = "k" }, "go k: its type" },
		{ { .name = "a b", .type = EMSTAR_PARAM_REAL }, "plain word" },
		{ { "k", EMSTAR_PARAM_REAL, .min = "2", .max = "1" }, "above its maximum" },
		{ { "k", EMSTAR_PARAM_INTEGER, .max = "1.5" }, "its maximum is not" },
		{ { "k", EMSTAR_PARAM_INTEGER, .initial = "2", .max = "1" }, "'2' is above" },
		{ { "k", EMSTAR_PARAM_CHOICE, .choices = "a|b|A" }, "repeated" },
		{ { .name = "k", .type = EMSTAR_PARAM_CHOICE }, "needs choices" },
	};
	struct emstar_param params[EMSTAR_COMMAND_PARAMS_MAX + 2] = { 0 };
	const struct emstar_command bad[] = { { "go", nothing, .params = params }, { 0 } };
	char names[EMSTAR_COMMAND_PARAMS_MAX + 1][4];
	struct emstar_commands *commands;

	for (typeof(&*rows) row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		emstar_buf_reset(self->buf);
		params[0] = row->param;
		EXPECT_EQ(-EINVAL, emstar_commands_new(bad, &commands));
		EXPECT_TRUE(SAYS(row->cause)) SHOW(row->cause);
	}
	for (int i = 0; i <= EMSTAR_COMMAND_PARAMS_MAX; i++) {
		sprintf(names[i], "%d", i);
		params[i] = (struct emstar_param){ .name = names[i], .type = EMSTAR_PARAM_REAL };
		EXPECT_EQ(i < EMSTAR_COMMAND_PARAMS_MAX ? 0 : -EINVAL,
			  emstar_commands_new(bad, &commands));
		emstar_commands_free(commands);
	}
}

TEST(escaped_text_is_one_line)
{
	char line[128];

	emstar_text_escape(line, "a\r\nb\tc\033\xc2\x85\xe2\x80\xa8\xc3\xa9\xe2");
	EXPECT_STREQ("a\\r\\nb\tc\\x1b\\xc2\\x85\\xe2\\x80\\xa8\xc3\xa9\xe2", line);
}

TEST_HARNESS_MAIN
