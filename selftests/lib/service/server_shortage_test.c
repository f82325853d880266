// SPDX-License-Identifier: MIT
/* Servers of devices, with each allocation failing in turn. */
#include <fcntl.h>

#include <emstar/classic.h>
#include <emstar/command.h>
#include <emstar/logger.h>
#include <emstar/module.h>
#include <emstar/option.h>
#include <emstar/request.h>
#include <emstar/status.h>

#include "kselftest_harness.h"
#include "visitor.h"

static bool exists(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), RIG_ROOT "/%s", name);
	return !access(path, F_OK);
}

/* With system calls alone, which cannot fail here. */
static bool reads(const char *name, const char *line)
{
	char path[64], text[512] = "";
	int fd;

	snprintf(path, sizeof(path), RIG_ROOT "/%s", name);
	fd = open(path, O_RDONLY);
	REQUIRE(fd >= 0 && read(fd, text, sizeof(text) - 1) >= 0 && !close(fd));
	text[strcspn(text, "\n")] = '\0';
	return !strcmp(text, line);
}

FIXTURE(servers)
{
	pid_t visitor;
};

FIXTURE_SETUP(servers)
{
	rig_mount();
	self->visitor = start_visitor();
}

FIXTURE_TEARDOWN(servers)
{
	rig_kill(self->visitor);
}

static void print_text(struct emstar_event *event, struct emstar_buf *buf, void *text)
{
	emstar_buf_puts(buf, *(const char **)text);
}

static int lengthen_text(struct emstar_event *event, const struct emstar_msg *msg, void *text)
{
	*(const char **)text = long_text();
	return EMSTAR_RENEW;
}

static void serve_a_status(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct emstar_event *status = NULL;
	const char *text = "short";
	struct outcome outcome;

	RETRY(emstar_status_add(loop,
				EMSTAR_OPTS(status, .name = "s", .print = print_text, .type = "t",
					    .pack = print_text, .write = lengthen_text,
					    .text_interval = 1, .data = &text,
					    .flags = EMSTAR_DEV_PASSIVE),
				&status));
	*trial.log = '\0';
	RETRY(visit(loop, "s", "grow", &outcome));
	if (!reads("s", long_text())) {
		REQUIRE(end_shortage() && reads("s", "") && trial_logged("memory"));
		REQUIRE(!emstar_status_publish(status) && reads("s", long_text()));
	}
	emstar_loop_free(loop);
}

TEST_F(servers, a_status_that_cannot_be_printed_is_emptied_and_says_so)
{
	ASSERT_LT(0, fail_each_allocation(serve_a_status, NULL));
}

static int echo(struct emstar_event *event, const struct emstar_msg *msg, struct emstar_buf *reply,
		void *clients)
{
	*(int *)clients += !*(bool *)msg->state;
	*(bool *)msg->state = true;
	emstar_buf_append(reply, msg->data, msg->len);
	return EMSTAR_RENEW;
}

static void forget_client(void *state, void *clients)
{
	*(int *)clients -= *(bool *)state;
}

static void serve_requests(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct outcome outcome;
	int clients = 0;

	RETRY(emstar_request_add(loop,
				 EMSTAR_OPTS(request, .name = "r", .handler = echo,
					     .data = &clients, .state_size = sizeof(bool),
					     .forget = forget_client),
				 NULL));
	RETRY(visit(loop, "r", long_text(), &outcome));
	REQUIRE(!strcmp(outcome.value, long_text()));
	emstar_loop_free(loop);
	REQUIRE(clients == 0);
}

TEST_F(servers, a_client_is_told_when_its_state_or_its_reply_has_no_memory)
{
	ASSERT_LT(0, fail_each_allocation(serve_requests, NULL));
}

static int say(struct emstar_event *event, const struct emstar_args *args, struct emstar_buf *reply,
	       void *data)
{
	emstar_buf_puts(reply, emstar_args_get(args, "text")->text);
	return EMSTAR_RENEW;
}

static void serve_commands(const void *unused)
{
	static const struct emstar_param params[] = {
		{ .name = "text", .type = EMSTAR_PARAM_STRING }, {}
	};
	static const struct emstar_command table[] = { { "say", say, .params = params }, {} };
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct outcome outcome;
	char line[512];

	snprintf(line, sizeof(line), "say text=%s", long_text());
	RETRY(emstar_command_add(loop, EMSTAR_OPTS(command, .name = "c", .commands = table), NULL));
	RETRY(visit(loop, "c", line, &outcome));
	REQUIRE(!strncmp(outcome.value, long_text(), strlen(long_text())));
	emstar_loop_free(loop);
}

TEST_F(servers, a_command_gets_its_whole_reply_or_an_error)
{
	ASSERT_LT(0, fail_each_allocation(serve_commands, NULL));
}

static int apply_length(struct emstar_event *event, const struct emstar_scalar *value,
			void *applied)
{
	*(size_t *)applied = strlen(value->text);
	return EMSTAR_RENEW;
}

#define MOTTO(applied)                                                                        \
	EMSTAR_OPTS(option, .name = "motto", .param.type = EMSTAR_PARAM_STRING,               \
		    .change = apply_length, .data = (applied), .directory = RIG_DIR "/state", \
		    .flags = EMSTAR_OPTION_SAVED)

static void require_saved_motto(void)
{
	char text[512] = "";
	int fd = open(RIG_DIR "/state/motto.option", O_RDONLY);

	REQUIRE(read(fd, text, sizeof(text) - 1) == strlen(long_text()) + 1 && !close(fd));
	REQUIRE(!unlink(RIG_DIR "/state/motto.option") && !rmdir(RIG_DIR "/state"));
}

static int write_motto(struct emstar_loop *loop, const size_t *applied)
{
	struct outcome outcome;
	int err = visit(loop, "motto", long_text(), &outcome);

	REQUIRE(reads("motto", err ? "" : long_text()));
	REQUIRE(*applied == (err ? 0 : strlen(long_text())));
	REQUIRE(!err == !access(RIG_DIR "/state/motto.option", F_OK));
	return err;
}

static void serve_an_option(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, 0);
	size_t applied;

	RETRY(emstar_option_add(loop, MOTTO(&applied), NULL));
	RETRY(write_motto(loop, &applied));
	emstar_loop_free(loop);
	require_saved_motto();
}

TEST_F(servers, an_option_is_changed_published_and_saved_or_none_of_these)
{
	ASSERT_LT(0, fail_each_allocation(serve_an_option, NULL));
}

static void serve_with_no_loop(const void *unused)
{
	struct emstar_option_server *option;
	struct emstar_logger *logger;
	size_t applied;

	RETRY(emstar_option_server_create(MOTTO(&applied), &option));
	RETRY(emstar_option_server_set(option, long_text()));
	REQUIRE(reads("motto", long_text()) && applied == strlen(long_text()));
	end_shortage();
	emstar_option_server_destroy(option);
	require_saved_motto();

	RETRY(emstar_logger_create(EMSTAR_OPTS(logger, .name = "log", .flags = EMSTAR_LOGGER_QUIET),
				   &logger));
	emstar_log(EMSTAR_LOG_ERROR, "hello");
	REQUIRE(exists("log") && reads("log-level", "info"));
	emstar_logger_destroy(logger);
	emstar_log_set_sink(log_to_trial, NULL);
}

TEST_F(servers, an_option_and_a_logger_with_no_loop_fail_cleanly)
{
	ASSERT_LT(0, fail_each_allocation(serve_with_no_loop, NULL));
}

static void start_a_module(const void *unused)
{
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct emstar_event *module = NULL;

	RETRY(emstar_module_add(loop, EMSTAR_OPTS(module, .name = "m"), &module));
	REQUIRE(exists("m/log") == exists("m/log-level"));
	REQUIRE((exists("m/log") && exists("m/loop")) || end_shortage());
	raise(SIGTERM);
	REQUIRE(emstar_loop_run(loop) == 0);
	emstar_loop_free(loop);
	emstar_log_set_sink(log_to_trial, NULL);
}

TEST_F(servers, a_module_runs_without_the_devices_that_it_cannot_make)
{
	ASSERT_LT(0, fail_each_allocation(start_a_module, NULL));
}

static int print_count(status_context_t *context, buf_t *buf)
{
	bufprintf(buf, "%d\n", *(int *)sd_data(context));
	return STATUS_MSG_COMPLETE;
}

static int add_to_count(status_context_t *context, char *command, size_t size)
{
	++*(int *)sd_data(context);
	return STATUS_WRITE_DONE;
}

static void serve_a_classic_status(const void *unused)
{
	struct emstar_loop *loop = emstar_classic_get_loop();
	status_context_t *status = NULL;
	struct outcome outcome;
	int count = 0;
	status_dev_opts_t options = {
		.device = { .devname = "old", .device_info = &count },
		.printable = print_count,
		.write = add_to_count,
	};

	RETRY(g_status_dev(&options, &status) ? -errno : 0);
	RETRY(visit(loop, "old", "add", &outcome));
	REQUIRE(count == 1);
	g_event_destroy(status);
}

TEST_F(servers, a_classic_status_fails_in_errno)
{
	/* The classic loop lives on, so its tables must have grown before leaks are looked for. */
	serve_a_classic_status(NULL);
	ASSERT_LT(0, fail_each_allocation(serve_a_classic_status, NULL));
}

TEST_HARNESS_MAIN
