// SPDX-License-Identifier: MIT
/* What only the library's clients can see of an imported device. One mount serves both nodes. */
#include <sys/mount.h>
#include <sys/stat.h>
#include <time.h>

#include "kselftest_harness.h"
#include "lib/mqtt/rig.h"

FIXTURE(bridge)
{
	struct rig rig;
	pid_t halves[2];
	struct emstar_server *server;
	struct emstar_client *client;
};

FIXTURE_SETUP(bridge)
{
	struct rig *rig = &self->rig;
	const char *root;

	rig_open(rig, NULL);
	root = rig_path(rig, "mount");
	ASSERT_EQ(0, mkdir(root, 0755) ?: mount("emstar", root, "emstar", 0, NULL));
	setenv("EMSTAR_ROOT", root, true);
	rig_start_broker(rig, NULL);
	self->halves[0] = rig_spawn((const char *[]){ "emstar", "bridge", "export", "-b",
						      rig->address, "-n", "car", "--allow-calls",
						      "*", "*", NULL });
	self->halves[1] = rig_spawn((const char *[]){ "emstar", "bridge", "import", "-b",
						      rig->address, "-n", "car", "--keepalive",
						      "10", NULL });
}

FIXTURE_TEARDOWN(bridge)
{
	emstar_client_close(self->client);
	emstar_server_destroy(self->server);
	for (int i = 0; i < 2 && self->halves[i]; i++) {
		int status;

		kill(self->halves[i], SIGTERM);
		waitpid(self->halves[i], &status, 0);
		EXPECT_EQ(0, status);
	}
	umount2(rig_path(&self->rig, "mount"), MNT_DETACH);
	rig_close(&self->rig);
}

static int open_import(struct rig *rig, const char *type, uint32_t access,
		       struct emstar_client **client)
{
	struct witness link = {};
	int err = emstar_link_add(rig->loop,
				  EMSTAR_OPTS(link, .name = "nodes/car/d", .report = witness_report,
					      .data = &link, .flags = EMSTAR_LINK_OBSERVE),
				  &link.ref);

	err = err ?: !run_until(rig, link.ups);
	emstar_event_destroy(link.ref);
	return err   ?:
		       emstar_client_open(EMSTAR_OPTS(client, .name = "nodes/car/d", .type = type,
						      .access = access),
					  client);
}

static bool becomes_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events }, 1, PATIENCE / EMSTAR_MS(1)) == 1;
}

static bool has_news(struct emstar_client *client)
{
	return becomes_ready(emstar_client_get_fd(client), emstar_client_get_events(client));
}

TEST_F(bridge, a_status_keeps_its_binary_view_and_its_options)
{
	const struct emstar_dev_info *info;
	const struct emstar_value *value;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "d", .kind = EMSTAR_STATUS,
						      .flags = EMSTAR_DEV_PASSIVE, .type = "pose/1",
						      .text = "text", .binary = "\0\1",
						      .binary_len = 2, .max_size = 1 << 20),
					  &self->server));
	ASSERT_EQ(0, open_import(&self->rig, "pose/1", 0, &self->client));
	info = emstar_client_get_info(self->client);
	EXPECT_EQ(EMSTAR_DEV_PASSIVE, info->flags);
	EXPECT_EQ(1 << 20, info->max_size);
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_EQ(0, memcmp("\0\1", value->data, 3));

	ASSERT_EQ(0, emstar_server_publish_views(self->server, NULL, 0, "\2", 1));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_STREQ("\2", value->data);
	ASSERT_EQ(0, emstar_client_select(self->client, NULL));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_STREQ("text", value->data);
}

/* Its time on the way is not counted. */
TEST_F(bridge, a_record_keeps_its_age)
{
	const struct emstar_record *record;
	int64_t sent;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "d", .kind = EMSTAR_STREAM,
						      .type = "tilt/1"),
					  &self->server));
	ASSERT_EQ(0, open_import(&self->rig, "tilt/1", 0, &self->client));
	/* The simulator may not be that old yet. */
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ .tv_sec = 3 }, NULL);
	sent = emstar_now();
	ASSERT_EQ(0, emstar_server_append(self->server, "r", 1, sent - EMSTAR_SEC(2)));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_record(self->client, &record));
	EXPECT_LE(sent - EMSTAR_SEC(2), record->time);
	EXPECT_GE(emstar_now() - EMSTAR_SEC(2), record->time);
}

static const struct emstar_msg *pass_request(struct emstar_client *client,
					     struct emstar_server *server, int64_t timeout)
{
	const struct emstar_msg *msg = NULL;

	if (!emstar_client_submit(client, "q\0", 2, timeout, EMSTAR_LABEL_NIL, NULL) &&
	    becomes_ready(emstar_server_get_fd(server), POLLIN))
		emstar_server_next(server, &msg);
	return msg;
}

TEST_F(bridge, a_request_keeps_its_deadline_and_an_answer_its_errno)
{
	struct emstar_result result;
	const struct emstar_msg *msg;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "d", .kind = EMSTAR_REQUEST),
					  &self->server));
	ASSERT_EQ(0, open_import(&self->rig, NULL, EMSTAR_ACCESS_CALL, &self->client));
	msg = pass_request(self->client, self->server, EMSTAR_SEC(1000));
	ASSERT_NE(NULL, msg);
	EXPECT_EQ(2, msg->len);
	EXPECT_LT(EMSTAR_SEC(900), msg->deadline - emstar_now());
	EXPECT_GT(EMSTAR_SEC(1001), msg->deadline - emstar_now());
	ASSERT_EQ(0, emstar_server_reply(self->server, msg->label, -ETIMEDOUT, "why", 3));
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	EXPECT_EQ(-ETIMEDOUT, result.error);
	EXPECT_TRUE(result.flags & EMSTAR_RESULT_ANSWERED);
	EXPECT_STREQ("why", result.data);

	/* A server that ends leaves no one waiting, even with no deadline. */
	msg = pass_request(self->client, self->server, EMSTAR_FOREVER);
	ASSERT_NE(NULL, msg);
	EXPECT_LT(EMSTAR_SEC(100000000), msg->deadline - emstar_now());
	emstar_server_shutdown(self->server);
	ASSERT_TRUE(has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	EXPECT_EQ(-ECONNRESET, result.error);
}

TEST_F(bridge, an_answer_does_not_overtake_a_change)
{
	const struct emstar_value *value;
	struct emstar_result result;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "d", .kind = EMSTAR_STATUS,
						      .flags = EMSTAR_DEV_WRITABLE),
					  &self->server));
	ASSERT_EQ(0, open_import(&self->rig, NULL, EMSTAR_ACCESS_CALL, &self->client));
	for (char text[] = "a"; *text <= 'z'; ++*text) {
		const struct emstar_msg *msg = pass_request(self->client, self->server, PATIENCE);

		ASSERT_NE(NULL, msg);
		/* The first is still on its way when the second comes. */
		kill(self->rig.broker, SIGSTOP);
		ASSERT_EQ(0, emstar_server_publish(self->server, "?", 1));
		usleep(10000);
		ASSERT_EQ(0, emstar_server_publish(self->server, text, 1));
		ASSERT_EQ(0, emstar_server_reply(self->server, msg->label, 0, NULL, 0));
		usleep(10000);
		kill(self->rig.broker, SIGCONT);
		ASSERT_TRUE(becomes_ready(emstar_client_get_fd(self->client), POLLPRI));
		ASSERT_EQ(0, emstar_client_get_value(self->client, &value));
		ASSERT_STREQ(text, value->data);
		ASSERT_EQ(0, emstar_client_next_result(self->client, NULL, NULL, &result));
	}
}

TEST_F_TIMEOUT(bridge, a_value_that_the_broker_dropped_is_fetched_later, 120)
{
	static const char filler[4096];
	struct witness mqtt = {}, last = {};
	const struct emstar_value *value;
	struct rig *rig = &self->rig;

	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "d", .kind = EMSTAR_STATUS),
					  &self->server));
	ASSERT_EQ(0, open_import(rig, NULL, 0, &self->client));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	ASSERT_EQ(0, rig_connect(rig, &mqtt, (struct emstar_mqtt_opts){}));
	ASSERT_EQ(0, rig_subscribe(rig, &mqtt, &last, "emstar/car/d"));

	kill(self->halves[1], SIGSTOP);
	for (int i = 0; i < 3000; i++)
		emstar_mqtt_publish(mqtt.ref, EMSTAR_OPTS(mqtt_publish, .topic = "emstar/car/flood",
							  .data = filler, .len = sizeof(filler),
							  .cont = witness_cont(&mqtt)));
	EXPECT_TRUE(run_until(rig, mqtt.results == 3000));
	EXPECT_EQ(0, emstar_server_publish(self->server, "new", 3));
	EXPECT_TRUE(run_until(rig, strstr(last.text, "new")));
	kill(self->halves[1], SIGCONT);
	emstar_event_destroy(mqtt.ref);

	ASSERT_TRUE(has_news(self->client) || has_news(self->client));
	ASSERT_EQ(0, emstar_client_next_value(self->client, &value));
	EXPECT_STREQ("new", value->data);
}

TEST_HARNESS_MAIN
