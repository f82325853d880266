// SPDX-License-Identifier: MIT
/* Which devices take a line end in a write of its own for the end of the last write. */
#include <fcntl.h>
#include <poll.h>

#include <emstar/command.h>

#include "kselftest_harness.h"
#include "rig.h"

#define DEVICE(...) EMSTAR_OPTS(server, .name = "dev", __VA_ARGS__)
#define STATUS(more, ...) \
	DEVICE(.kind = EMSTAR_STATUS, .flags = EMSTAR_DEV_WRITABLE | (more), __VA_ARGS__)

static void write_apart(void *unused)
{
	int fd = open(RIG_ROOT "/dev", O_WRONLY);

	RIG_CHECK(write(fd, "go", 2) == 2 && write(fd, "\n", 1) == 1 && write(fd, "end\n", 4) == 4);
}

/* Returns the number of requests before the last write. */
static int count_requests(const struct emstar_server_opts *opts)
{
	struct emstar_server *server = rig_create(opts);
	pid_t writer = rig_fork(write_apart, NULL);
	const struct emstar_msg *msg;
	int count = -1;

	for (bool is_last = false; !is_last; count++) {
		while (emstar_server_next(server, &msg))
			rig_poll(emstar_server_get_fd(server), POLLIN);
		is_last = !strcmp(msg->data, "end\n");
		RIG_CHECK(!emstar_server_reply(server, msg->label, 0, NULL, 0));
	}
	RIG_CHECK(!rig_join(writer));
	emstar_server_destroy(server);
	return count;
}

TEST(a_status_does_unless_its_writes_are_bytes)
{
	rig_mount();
	EXPECT_EQ(1, count_requests(STATUS(0)));
	EXPECT_EQ(1, count_requests(STATUS(0, .type = "level/1")));
	EXPECT_EQ(2, count_requests(STATUS(EMSTAR_DEV_BYTES)));
}

TEST(a_request_device_does_if_it_asks)
{
	rig_mount();
	EXPECT_EQ(2, count_requests(DEVICE(.kind = EMSTAR_REQUEST)));
	EXPECT_EQ(1, count_requests(DEVICE(.kind = EMSTAR_REQUEST, .flags = EMSTAR_DEV_LINES)));
}

static void call_apart(void *unused)
{
	int fd = open(RIG_ROOT "/dev", O_RDWR);
	char reply[64] = "";

	RIG_CHECK(write(fd, "go", 2) == 2 && write(fd, "\n", 1) == 1);
	RIG_CHECK(read(fd, reply, sizeof(reply) - 1) > 0 && !strcmp(reply, "gone\n"));
}

static int go(struct emstar_event *event, const struct emstar_args *args, struct emstar_buf *reply,
	      void *data)
{
	emstar_buf_puts(reply, "gone\n");
	return EMSTAR_RENEW;
}

static const struct emstar_command table[] = { { .name = "go", .handler = go }, {} };

static void serve_without_a_loop(void *unused)
{
	struct emstar_server *server = rig_create(DEVICE(.kind = EMSTAR_REQUEST));
	struct emstar_commands *commands;

	RIG_CHECK(!emstar_commands_new(table, &commands));
	rig_pause();
	while (rig_poll(emstar_server_get_fd(server), POLLIN))
		emstar_commands_serve(commands, server, NULL);
}

static void serve_in_a_loop(void *unused)
{
	struct emstar_loop *loop;

	RIG_CHECK(!emstar_loop_new(NULL, &loop));
	RIG_CHECK(!emstar_command_add(loop, EMSTAR_OPTS(command, .name = "dev", .commands = table),
				      NULL));
	rig_pause();
	emstar_loop_run(loop);
}

TEST(a_command_keeps_its_reply)
{
	void (*const servers[])(void *) = { serve_without_a_loop, serve_in_a_loop };

	rig_mount();
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		pid_t server = rig_fork(servers[i], NULL);

		rig_await(server);
		rig_resume(server);
		EXPECT_EQ(0, rig_join(rig_fork(call_apart, NULL)));
		rig_kill(server);
	}
}

TEST_HARNESS_MAIN
