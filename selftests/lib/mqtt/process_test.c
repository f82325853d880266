// SPDX-License-Identifier: MIT
/* The library leaves SIGPIPE alone, and its fds are closed on exec. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>

#include "fixture.h"

#define MAX_FD 256

static volatile sig_atomic_t sigpipes;

static void count_sigpipe(int signo)
{
	sigpipes++;
}

static sighandler_t get_handler(void)
{
	struct sigaction action;

	sigaction(SIGPIPE, NULL, &action);
	return action.sa_handler;
}

static void write_to_broken_pipe(void)
{
	int ends[2];

	if (pipe(ends) || close(ends[0]) || write(ends[1], "", 1) != -1 || close(ends[1]))
		abort();
}

static bool connect_now(struct rig *rig, struct witness *mqtt, bool tls)
{
	struct emstar_mqtt_opts opts = {};

	*mqtt = (struct witness){};
	rig_start_broker(rig, tls ? "tls" : NULL);
	if (tls) {
		opts.ca_file = opts.cert_file = rig_path(rig, "right.pem");
		opts.key_file = rig_path(rig, "right.key");
	}
	if (rig_connect(rig, mqtt, opts) || !run_until(rig, mqtt->ups))
		return false;
	while (emstar_loop_run_once(rig->loop, 0) > 0)
		;
	return true;
}

/* The continuation runs after the round's read, so the next write finds the socket broken. */
static void kill_broker(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *result, void *data)
{
	rig_stop_broker(data, SIGKILL);
	shutdown(find_socket(RIG_PORT), SHUT_WR);
}

static bool lose_broker_under_writes(struct rig *rig, struct witness *mqtt, bool tls)
{
	if (!connect_now(rig, mqtt, tls))
		return false;
	emstar_mqtt_publish(mqtt->ref, EMSTAR_OPTS(mqtt_publish, .topic = "t",
						   .cont = { .fn = kill_broker, .data = rig }));
	for (int i = 0; i < 100; i++)
		publish(mqtt, "t", "x", 0);
	if (!run_until(rig, mqtt->losses))
		return false;
	emstar_event_destroy(mqtt->ref);
	return true;
}

static bool end_on_a_broken_socket(struct rig *rig, struct witness *mqtt, bool tls)
{
	if (!connect_now(rig, mqtt, tls))
		return false;
	kill_broker(EMSTAR_LABEL_NIL, EMSTAR_LABEL_NIL, NULL, rig);
	publish(mqtt, "t", "x", 0);
	emstar_event_destroy(mqtt->ref);
	return true;
}

static bool lose_broker_in_every_way(struct rig *rig, struct witness *mqtt)
{
	for (int tls = 0; tls < 2; tls++)
		if (!lose_broker_under_writes(rig, mqtt, tls) ||
		    !end_on_a_broken_socket(rig, mqtt, tls))
			return false;
	return true;
}

TEST_F(mqtt, a_dead_broker_does_not_kill_the_program)
{
	signal(SIGPIPE, SIG_DFL);
	ASSERT_TRUE(lose_broker_in_every_way(RIG, &self->mqtt));
	EXPECT_TRUE(get_handler() == SIG_DFL);
}

TEST_F(mqtt, a_dead_broker_does_not_call_the_programs_handler)
{
	signal(SIGPIPE, count_sigpipe);
	ASSERT_TRUE(lose_broker_in_every_way(RIG, &self->mqtt));
	EXPECT_TRUE(get_handler() == count_sigpipe);
	EXPECT_EQ(0, sigpipes);
}

static void break_pipe(struct emstar_label me, struct emstar_label you,
		       const struct emstar_result *result, void *data)
{
	write_to_broken_pipe();
}

TEST_F(mqtt, a_continuation_gets_its_own_sigpipe)
{
	signal(SIGPIPE, count_sigpipe);
	ASSERT_TRUE(connect_now(RIG, &self->mqtt, true));
	for (int i = 0; i < 2; i++)
		emstar_mqtt_publish(self->mqtt.ref,
				    EMSTAR_OPTS(mqtt_publish, .topic = "t", .cont.fn = break_pipe,
						.flags = i ? EMSTAR_MQTT_NO_ACK : 0));
	publish_zeroes(&self->mqtt, "t", 0, 0, &self->a);
	ASSERT_SOON(self->a.results);
	EXPECT_EQ(2, sigpipes);
}

TEST_F(mqtt, a_pending_sigpipe_stays_pending)
{
	sigset_t set, pending;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	ASSERT_TRUE(lose_broker_under_writes(RIG, &self->mqtt, false));
	sigpending(&pending);
	EXPECT_FALSE(sigismember(&pending, SIGPIPE));
	write_to_broken_pipe();
	ASSERT_TRUE(lose_broker_under_writes(RIG, &self->mqtt, false));
	sigpending(&pending);
	EXPECT_TRUE(sigismember(&pending, SIGPIPE));
}

static int count_inheritable(void)
{
	int count = 0;

	for (int fd = 0; fd < MAX_FD; fd++)
		count += !fcntl(fd, F_GETFD);
	return count;
}

static int count_connecting(void)
{
	int count = 0;

	for (int fd = 0; fd < MAX_FD; fd++) {
		struct tcp_info info = {};
		socklen_t len = sizeof(info);

		getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len);
		count += info.tcpi_state == TCP_SYN_SENT;
	}
	return count;
}

TEST_F(mqtt, a_connection_leaves_no_fd_to_exec)
{
	int before = count_inheritable();

	ASSERT_TRUE(connect_now(RIG, &self->mqtt, true));
	EXPECT_EQ(before, count_inheritable());
}

TEST_F(mqtt, a_connect_that_hangs_leaves_no_fd_to_exec)
{
	struct emstar_mqtt_opts opts = { .keepalive = EMSTAR_SEC(3600) };
	int before = count_inheritable();

	rig_listen_and_hang(RIG);
	ASSERT_EQ(0, rig_start_ticks(RIG, &self->a));
	ASSERT_EQ(0, rig_connect(RIG, &self->mqtt, opts));
	opts.flags = EMSTAR_MQTT_TLS;
	ASSERT_EQ(0, rig_connect(RIG, &self->other, opts));
	ASSERT_SOON(count_connecting() == 2);
	ASSERT_SOON(count_inheritable() == before);
	EXPECT_EQ(2, count_connecting());
}

TEST_HARNESS_MAIN
