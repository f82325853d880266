// SPDX-License-Identifier: MIT
/* Options, commands and logs, served by this process to a child. */
#include <pthread.h>

#include "lib/service/fixture.h"

#define STATE RIG_DIR "/state"
#define RATE_FILE STATE "/gps.rate.option"

static struct emstar_event *ref;
static struct emstar_label held;

/* Returns an errno. */
static int echo(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	int err = write(fd, text, strlen(text)) < 0 ? errno : 0;

	close(fd);
	return err;
}

/* What there is now, even of a stream */
static const char *cat(const char *path)
{
	static char text[16 << 10];
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	ssize_t len, total = 0;

	while ((len = read(fd, text + total, sizeof(text) - 1 - total)) > 0)
		total += len;
	text[total] = '\0';
	close(fd);
	return text;
}

static bool holds(const char *path, const char *text)
{
	return strcmp(cat(path), text) == 0;
}

static int on_rate(struct emstar_event *event, const struct emstar_scalar *value, void *data)
{
	if (event && value->integer == 10)
		RIG_CHECK(emstar_option_set(event, "1") == -EBUSY);
	if (value->integer == 66)
		emstar_event_destroy(event);
	if (value->integer == 13)
		return -EPERM;
	return value->integer == 77 ? EMSTAR_DONE : EMSTAR_RENEW;
}

static const struct emstar_option_opts rate = {
	.size = sizeof(rate),
	.name = "gps/rate",
	.param = { .type = EMSTAR_PARAM_INTEGER, .initial = "5", .min = "1", .max = "99" },
	.change = on_rate,
	.directory = STATE,
	.flags = EMSTAR_OPTION_SAVED,
};

static void use_rate(void *arg)
{
	const char *path = RIG_ROOT "/gps/rate";
	char text[16];

	RIG_CHECK(holds(path, "5\n"));
	for (int i = 50; i >= 20; i--) {
		sprintf(text, "%d\n", i);
		RIG_CHECK(!echo(path, text) && holds(path, text) && holds(RATE_FILE, text));
	}
	RIG_CHECK(!echo(path, " 010\r\n") && holds(path, "10\n"));
	RIG_CHECK(echo(path, "ten") == EINVAL && echo(path, "100") == ERANGE);
	RIG_CHECK(echo(path, "13") == EPERM && holds(path, "10\n"));
}

TEST_F(events, an_option_is_published_and_saved_before_the_answer)
{
	ASSERT_EQ(0, emstar_option_add(self->loop, &rate, &ref));
	ASSERT_EQ(0, run_with_child(self->loop, use_rate, NULL));
	ASSERT_LOGGED("gps/rate: not changed: '100' is above the maximum, 99");
	ASSERT_EQ(10, emstar_option_get_value(ref)->integer);
	ASSERT_STREQ("10\n", cat(RATE_FILE));
	/* It is passive, so even its own process may read it. */
	ASSERT_STREQ("10\n", cat(RIG_ROOT "/gps/rate"));
}

TEST_F(events, the_last_change_is_saved_however_the_option_ends)
{
	ASSERT_EQ(0, emstar_option_add(self->loop, &rate, &ref));
	for (const char *const *text = (const char *[]){ "1", "2", "3", NULL }; *text; text++)
		ASSERT_EQ(0, emstar_option_set(ref, *text));
	ASSERT_STREQ("3\n", cat(RATE_FILE));
	emstar_event_destroy(ref);
	ASSERT_STREQ("", emstar_option_get_value(ref)->text);
	ASSERT_EQ(-ENOENT, emstar_option_set(ref, "4"));

	ASSERT_EQ(0, emstar_option_add(self->loop, &rate, &ref));
	ASSERT_STREQ("3\n", cat(RIG_ROOT "/gps/rate"));
	ASSERT_EQ(0, emstar_option_set(ref, "4"));
	ASSERT_EQ(-ECANCELED, emstar_option_set(ref, "66"));
	ASSERT_STREQ("4\n", cat(RATE_FILE));

	ASSERT_EQ(0, emstar_option_add(self->loop, &rate, &ref));
	ASSERT_EQ(0, emstar_option_set(ref, "77"));
	ASSERT_EQ(NULL, ref);
	ASSERT_STREQ("77\n", cat(RATE_FILE));
}

static void use_unsaved_rate(void *arg)
{
	const char *path = RIG_ROOT "/gps/rate";

	RIG_CHECK(!echo(path, "6") && echo(path, "13") == EPERM && holds(path, "6\n"));
}

TEST_F(events, an_option_that_is_not_saved_changes_in_the_same_ways)
{
	struct emstar_option_opts unsaved = rate;

	unsaved.flags = 0;
	ASSERT_EQ(0, emstar_option_add(self->loop, &unsaved, &ref));
	ASSERT_EQ(0, run_with_child(self->loop, use_unsaved_rate, NULL));
	ASSERT_EQ(0, emstar_option_set(ref, "7"));
	ASSERT_EQ(0, emstar_option_submit(ref, "8", EMSTAR_CONT_NIL));
	ASSERT_STREQ("7\n", cat(RIG_ROOT "/gps/rate"));
	ASSERT_TRUE(RUN_UNTIL(self->loop, holds(RIG_ROOT "/gps/rate", "8\n")));
	ASSERT_EQ(-ECANCELED, emstar_option_set(ref, "66"));
	ASSERT_EQ(-1, access(STATE, F_OK));
}

static int greet(struct emstar_event *event, const struct emstar_args *args,
		 struct emstar_buf *reply, void *data)
{
	emstar_buf_printf(reply, "%s %s", (char *)data, emstar_args_get(args, "who")->text);
	return EMSTAR_RENEW;
}

static int defer(struct emstar_event *event, const struct emstar_args *args,
		 struct emstar_buf *reply, void *data)
{
	held = args->msg->label;
	return EMSTAR_DEFER;
}

static const struct emstar_param who[] = { { "who", EMSTAR_PARAM_STRING, .initial = "you" },
					   { 0 } };
static const struct emstar_command commands[] = {
	{ "greet", greet, .params = who },
	{ .name = "defer", .handler = defer },
	{ 0 },
};

static bool answers(struct emstar_client *client, const char *text, int error, const char *reply)
{
	struct emstar_result result;

	return emstar_client_call(client, text, strlen(text), PATIENCE, &result) == error &&
	       strstr(result.data, reply);
}

static void use_commands(void *arg)
{
	struct emstar_client *client = rig_open("control", EMSTAR_ACCESS_CALL);

	RIG_CHECK(strstr(cat(RIG_ROOT "/control"), "greet [who=TEXT]\n"));
	RIG_CHECK(answers(client, "greet who='a b'\n", 0, "hello a b"));
	RIG_CHECK(answers(client, "greet whom=x", -EINVAL, "unknown key 'whom'"));
	RIG_CHECK(answers(client, "wave", -EINVAL, "unknown command 'wave'"));
	RIG_CHECK(answers(client, "defer", -EIO, "later"));
}

static int count(struct emstar_event *event, const struct emstar_args *args,
		 struct emstar_buf *reply, void *data)
{
	return emstar_buf_printf(reply, "%d", ++*(int *)args->msg->state);
}

static void add_up(void *state, void *total)
{
	*(int *)total += *(int *)state;
}

static const struct emstar_command counting[] = { { .name = "count", .handler = count }, { 0 } };

static void count_apart(void *arg)
{
	struct emstar_client *one = rig_open("control", EMSTAR_ACCESS_CALL);
	struct emstar_client *other = rig_open("control", EMSTAR_ACCESS_CALL);

	RIG_CHECK(answers(one, "count", 0, "1"));
	RIG_CHECK(answers(one, "count", 0, "2"));
	RIG_CHECK(answers(other, "count", 0, "1"));
}

TEST_F(events, commands_have_state_for_each_client)
{
	int total = 0;

	ASSERT_EQ(0, emstar_command_add(self->loop,
					EMSTAR_OPTS(command, .name = "control",
						    .commands = counting, .data = &total,
						    .state_size = sizeof(int), .forget = add_up),
					&ref));
	ASSERT_EQ(0, run_with_child(self->loop, count_apart, NULL));
	emstar_event_destroy(ref);
	ASSERT_EQ(3, total);
}

static void send_nonsense(void *arg)
{
	RIG_CHECK(answers(rig_open("control", EMSTAR_ACCESS_CALL), "wave", -EINVAL, ""));
}

TEST(a_refusal_keeps_its_errno_when_its_text_does_not_fit)
{
	struct emstar_commands *parser;
	struct emstar_server *server;
	pid_t pid;

	rig_mount();
	ASSERT_EQ(0, emstar_commands_new(commands, &parser));
	server = rig_create(
		EMSTAR_OPTS(server, .name = "control", .kind = EMSTAR_REQUEST, .max_size = 8));
	pid = rig_fork(send_nonsense, NULL);
	ASSERT_EQ(1, poll(&(struct pollfd){ .fd = emstar_server_get_fd(server), .events = POLLIN },
			  1, PATIENCE / EMSTAR_MS(1)));
	ASSERT_EQ(1, emstar_commands_serve(parser, server, NULL));
	ASSERT_EQ(0, rig_join(pid));
	emstar_server_destroy(server);
	emstar_commands_free(parser);
}

TEST_F(events, commands_are_answered_now_or_later)
{
	pid_t pid;

	ASSERT_EQ(0, emstar_command_add(self->loop,
					EMSTAR_OPTS(command, .name = "control",
						    .commands = commands, .data = "hello"),
					&ref));
	pid = rig_fork(use_commands, NULL);
	ASSERT_TRUE(RUN_UNTIL(self->loop, held.value));
	ASSERT_EQ(0, emstar_command_progress(ref, held, "soon", 4));
	ASSERT_EQ(0, emstar_command_reply(ref, held, -EIO, "later", 5));
	emstar_event_destroy(ref);
	ASSERT_EQ(0, rig_join(pid));
}

static const struct emstar_logger_opts logger = {
	.size = sizeof(logger),
	.name = "log",
	.directory = STATE,
	.flags = EMSTAR_LOGGER_QUIET | EMSTAR_LOGGER_SAVED,
};

static void use_level(void *arg)
{
	RIG_CHECK(holds(RIG_ROOT "/log-level", "info\n"));
	RIG_CHECK(!echo(RIG_ROOT "/log-level", "DEBUG\n"));
}

TEST_F(events, a_message_is_one_line_and_the_level_is_an_option)
{
	char longest[EMSTAR_LOG_MAX + 1] = "";

	ASSERT_EQ(0, emstar_logger_add(self->loop, &logger, &ref));
	ASSERT_EQ(-EBUSY, emstar_logger_add(self->loop, &logger, NULL));
	emstar_log(EMSTAR_LOG_DEBUG, "hidden");
	emstar_log(EMSTAR_LOG_ERROR, "%s", "one\nerror: 100%n\n");
	ASSERT_EQ(0, run_with_child(self->loop, use_level, NULL));
	emstar_log(EMSTAR_LOG_DEBUG, "shown");
	ASSERT_STREQ("error: one\\nerror: 100%n\ndebug: shown\n", cat(RIG_ROOT "/log"));

	emstar_event_destroy(ref);
	emstar_log_set_level(EMSTAR_LOG_ERROR);
	ASSERT_EQ(0, emstar_logger_add(self->loop, &logger, &ref));
	ASSERT_EQ(EMSTAR_LOG_DEBUG, emstar_log_get_level());
	emstar_log(EMSTAR_LOG_CRIT, "%s", (char *)memset(longest, 1, EMSTAR_LOG_MAX));
	ASSERT_EQ(strlen("critical: \n") + 4 * EMSTAR_LOG_MAX, strlen(cat(RIG_ROOT "/log")));
}

static void *chatter(void *line)
{
	for (int i = 0; i < 100; i++)
		emstar_log(EMSTAR_LOG_INFO, "%s", (char *)line);
	return NULL;
}

TEST(threads_log_whole_lines)
{
	struct emstar_logger *log;
	const char *at;
	pthread_t thread;

	rig_mount();
	ASSERT_EQ(0, emstar_logger_create(&logger, &log));
	ASSERT_EQ(0, pthread_create(&thread, NULL, chatter, "aaa"));
	chatter("bbb");
	pthread_join(thread, NULL);
	at = cat(RIG_ROOT "/log");
	ASSERT_EQ(2000, strlen(at));
	for (; *at; at += 10)
		ASSERT_TRUE(!strncmp(at, "info: aaa\n", 10) || !strncmp(at, "info: bbb\n", 10));
	emstar_logger_destroy(log);
}

static void use_all(void *arg)
{
	use_rate(NULL);
	use_level(NULL);
	use_commands(NULL);
}

TEST(all_three_work_without_a_loop)
{
	struct emstar_option_server *option;
	struct emstar_commands *parser;
	struct emstar_server *server;
	struct emstar_logger *log;
	pid_t pid;

	rig_mount();
	ASSERT_EQ(0, emstar_logger_create(&logger, &log));
	ASSERT_EQ(0, emstar_option_server_create(&rate, &option));
	ASSERT_EQ(0, emstar_commands_new(commands, &parser));
	server = rig_create(EMSTAR_OPTS(server, .name = "control", .kind = EMSTAR_REQUEST,
					.text = emstar_commands_get_usage(parser)));
	pid = rig_fork(use_all, NULL);
	while (!held.value) {
		struct pollfd fds[] = {
			{ .fd = emstar_logger_get_fd(log), .events = POLLIN },
			{ .fd = emstar_option_server_get_fd(option), .events = POLLIN },
			{ .fd = emstar_server_get_fd(server), .events = POLLIN },
		};

		ASSERT_GT(poll(fds, ARRAY_SIZE(fds), PATIENCE / EMSTAR_MS(1)), 0);
		ASSERT_GE(emstar_logger_process(log), 0);
		ASSERT_GE(emstar_option_server_process(option), 0);
		ASSERT_GE(emstar_commands_serve(parser, server, "hello"), 0);
	}
	ASSERT_EQ(0, emstar_server_reply(server, held, -EIO, "later", 5));
	ASSERT_EQ(0, rig_join(pid));
	ASSERT_EQ(EMSTAR_LOG_DEBUG, emstar_log_get_level());
	ASSERT_EQ(10, emstar_option_server_get_value(option)->integer);
	ASSERT_STREQ("10\n", cat(RATE_FILE));
	ASSERT_EQ(0, emstar_option_server_set(option, "11"));
	ASSERT_STREQ("11\n", cat(RATE_FILE));

	emstar_server_destroy(server);
	emstar_commands_free(parser);
	emstar_option_server_destroy(option);
	emstar_logger_destroy(log);
	ASSERT_EQ(-1, access(RIG_ROOT "/log", F_OK));
}

TEST_HARNESS_MAIN
