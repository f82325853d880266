// SPDX-License-Identifier: MIT
/* The devices of a module in this process. They are passive, so it can read them itself. */
#include "lib/service/fixture.h"

#define STATE RIG_DIR "/state"

/* What there is now, even of a stream */
static const char *cat(const char *path)
{
	static char text[4096];
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	ssize_t len = read(fd, text, sizeof(text) - 1);

	text[len < 0 ? 0 : len] = '\0';
	close(fd);
	return text;
}

static int add_module(struct emstar_loop *loop, uint64_t flags, struct emstar_event **ref)
{
	return emstar_module_add(loop, EMSTAR_OPTS(module, .name = "gps", .flags = flags), ref);
}

TEST_F(events, a_module_has_a_log_a_level_and_statistics_until_it_ends)
{
	char *argv[] = { "p", "--name", "left", "--log-level", "notice", NULL };
	int argc = 5;

	ASSERT_EQ(0, emstar_module_add(self->loop, EMSTAR_OPTS(module, .argc = &argc, .argv = argv),
				       &self->a.ref));
	emstar_log(EMSTAR_LOG_NOTICE, "hello");
	ASSERT_STREQ("notice: hello\n", cat(RIG_ROOT "/left/log"));
	ASSERT_STREQ("notice\n", cat(RIG_ROOT "/left/log-level"));
	ASSERT_NE(NULL, strstr(cat(RIG_ROOT "/left/loop"), "CALLS"));
	emstar_event_destroy(self->a.ref);
	ASSERT_EQ(0, rmdir(RIG_ROOT "/left"));

	ASSERT_EQ(0,
		  add_module(self->loop, EMSTAR_MODULE_NO_LOGGER | EMSTAR_MODULE_NO_STATS, NULL));
	ASSERT_EQ(-1, access(RIG_ROOT "/gps", F_OK));
}

TEST_F(events, a_module_gives_its_name_to_the_process_until_it_ends)
{
	struct emstar_server *server = own_status("other", "");

	ASSERT_EQ(0, add_module(self->loop, 0, &self->a.ref));
	ASSERT_NE(NULL, strstr(cat(RIG_ROOT "/.devices"), "\tgps\t65536\t"));
	emstar_event_destroy(self->a.ref);
	ASSERT_NE(NULL, strstr(cat(RIG_ROOT "/.devices"), "\tdevices_test\t65536\t"));
	emstar_server_destroy(server);
}

TEST_F(events, a_module_runs_without_a_device_whose_name_is_taken)
{
	struct emstar_server *other = own_status("gps/loop", "mine\n");

	ASSERT_EQ(0, add_module(self->loop, EMSTAR_MODULE_NO_LOGGER, NULL));
	ASSERT_LOGGED("running without gps/loop");
	ASSERT_EQ(-1, access(RIG_ROOT "/gps/log", F_OK));
	emstar_server_destroy(other);
}

static int count_down(struct emstar_event *timer, void *data)
{
	int *left = data;

	return --*left ? EMSTAR_RENEW : EMSTAR_DONE;
}

TEST_F(events, statistics_are_paced_and_complete_and_then_the_module_sleeps)
{
	const char *row;
	int left = 200, served = 0, more;

	emstar_loop_free(self->loop);
	ASSERT_EQ(0, emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant->backend,
						 .flags = EMSTAR_LOOP_VIRTUAL_CLOCK),
				     &self->loop));
	ASSERT_EQ(0, add_module(self->loop, 0, NULL));
	ASSERT_EQ(0, emstar_timer_add(self->loop,
				      EMSTAR_OPTS(timer, .event.name = "tick",
						  .interval = EMSTAR_MS(7), .handler = count_down,
						  .data = &left),
				      NULL));
	while (served < 1000 && (more = emstar_loop_run_once(self->loop, EMSTAR_SEC(3600))) > 0)
		served += more;
	ASSERT_LT(served, 220);
	row = strstr(cat(RIG_ROOT "/gps/loop"), " 200 ");
	ASSERT_NE(NULL, row);
	ASSERT_NE(NULL, strstr(row, "  tick\n"));
}

TEST_F(events, feeding_the_watchdog_publishes_no_statistics)
{
	setenv("NOTIFY_SOCKET", RIG_DIR "/none", 1);
	setenv("WATCHDOG_USEC", "2000000", 1);
	emstar_loop_free(self->loop);
	ASSERT_EQ(0, emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant->backend,
						 .flags = EMSTAR_LOOP_VIRTUAL_CLOCK),
				     &self->loop));
	ASSERT_EQ(0, add_module(self->loop, EMSTAR_MODULE_NO_LOGGER, NULL));
	for (int second = 1; second <= 5; second++) {
		ASSERT_EQ(1, emstar_loop_run_once(self->loop, EMSTAR_FOREVER));
		ASSERT_EQ(EMSTAR_SEC(second), emstar_loop_now(self->loop));
	}
}

static int save_on_the_way_out(struct emstar_event *module, void *data)
{
	struct emstar_event **rate = data;

	return emstar_option_set(*rate, "6") ?: emstar_option_set(*rate, "77");
}

TEST_F(events, an_option_that_changes_during_the_shutdown_is_saved)
{
	ASSERT_EQ(0, emstar_module_add(self->loop,
				       EMSTAR_OPTS(module, .shutdown = save_on_the_way_out,
						   .data = &self->a.ref),
				       NULL));
	ASSERT_EQ(0, emstar_option_add(self->loop,
				       EMSTAR_OPTS(option, .name = "rate", .directory = STATE,
						   .param.type = EMSTAR_PARAM_INTEGER,
						   .flags = EMSTAR_OPTION_SAVED),
				       &self->a.ref));
	ASSERT_EQ(0, kill(getpid(), SIGTERM));
	ASSERT_EQ(0, emstar_loop_run(self->loop));
	ASSERT_EQ(0, kill(getpid(), SIGTERM));
	emstar_loop_free(self->loop);
	self->loop = NULL;
	ASSERT_NE(NULL, strstr(cat(STATE "/rate.option"), "77"));
}

TEST_HARNESS_MAIN
