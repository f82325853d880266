// SPDX-License-Identifier: MIT
/* Four workers and 10,000 tasks, while the broker restarts and a worker is killed. */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "rig.h"

#define WORKERS 4
#define TASKS 10000
#define AT_ONCE 200
#define FATAL_TASK 6000 /* its worker is killed as it runs */

static struct {
	atomic_int ready;
	atomic_int runs[TASKS], by_worker[WORKERS];
} * shared;

static struct {
	struct emstar_event *caller;
	int outcomes[TASKS];
	int started, finished, wrong, unknown;
} controller;

static int square(struct emstar_task *task, struct emstar_buf *reply, void *count)
{
	long n = strtol(emstar_task_get_request(task, NULL), NULL, 10);

	shared->runs[n]++;
	++*(atomic_int *)count;
	if (n == FATAL_TASK)
		kill(getpid(), SIGKILL);
	return emstar_buf_printf(reply, "%ld", n * n);
}

static int on_ready(struct emstar_event *remote, const struct emstar_report *report, void *data)
{
	shared->ready += report->news == EMSTAR_LINK_UP;
	return EMSTAR_RENEW;
}

static int work(const char *broker, int index)
{
	struct emstar_event *mqtt = NULL;
	struct emstar_board *board;
	struct emstar_loop *loop;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return emstar_loop_new(EMSTAR_OPTS(loop, .backend = index % 2 ? "epoll" : "io_uring"),
			       &loop) ||
	       emstar_board_new(EMSTAR_OPTS(board, .secondaries = 1), &board) ||
	       emstar_board_register(board, EMSTAR_OPTS(function, .name = "square", .fn = square,
							.arg = &shared->by_worker[index])) ||
	       emstar_board_start(board) ||
	       emstar_mqtt_add(loop,
			       EMSTAR_OPTS(mqtt, .broker = broker, .max_delay = EMSTAR_MS(200)),
			       &mqtt) ||
	       emstar_mqtt_remote_add(loop,
				      EMSTAR_OPTS(mqtt_remote, .mqtt = mqtt, .board = board,
						  .pool = "pool", .report = on_ready),
				      NULL) ||
	       emstar_loop_run(loop);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	uint64_t n = me.value;

	controller.outcomes[n]++;
	controller.finished++;
	if (!result->error)
		controller.wrong += strtoull(result->data, NULL, 10) != n * n || !shared->runs[n];
	else if (result->error == -ETIMEDOUT && result->flags == EMSTAR_RESULT_DELIVERED)
		controller.unknown++;
	else
		controller.wrong++;
}

/* Returns whether so many have finished. */
static bool feed(int enough)
{
	while (controller.started < TASKS && controller.started - controller.finished < AT_ONCE) {
		struct emstar_cont cont = { on_result, { controller.started } };
		char text[16];
		int len = snprintf(text, sizeof(text), "%d", controller.started++);

		if (emstar_mqtt_call(controller.caller, "emstar-task/pool/square", text, len,
				     EMSTAR_SEC(6), cont, NULL))
			abort();
	}
	return controller.finished >= enough;
}

FIXTURE(pool)
{
	struct rig rig;
	pid_t workers[WORKERS];
};

FIXTURE_SETUP(pool)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	ASSERT_NE(MAP_FAILED, shared);
	rig_open(&self->rig, NULL);
	rig_start_broker(&self->rig, NULL);
	for (int i = 0; i < WORKERS; i++) {
		self->workers[i] = fork();
		ASSERT_LE(0, self->workers[i]);
		if (!self->workers[i])
			_exit(work(self->rig.address, i));
	}
}

FIXTURE_TEARDOWN(pool)
{
	for (int i = 0; i < WORKERS; i++) {
		kill(self->workers[i], SIGKILL);
		waitpid(self->workers[i], NULL, 0);
	}
	rig_close(&self->rig);
}

TEST_F_TIMEOUT(pool, each_task_has_one_outcome_and_runs_at_most_once, 120)
{
	struct rig *rig = &self->rig;
	struct witness mqtt = {};

	for (int64_t give_up = emstar_now() + PATIENCE; shared->ready < WORKERS; usleep(1000))
		ASSERT_LT(emstar_now(), give_up);
	ASSERT_EQ(0, rig_connect(rig, &mqtt, (struct emstar_mqtt_opts){}));
	ASSERT_EQ(0, emstar_mqtt_caller_add(rig->loop, EMSTAR_OPTS(mqtt_caller, .mqtt = mqtt.ref),
					    &controller.caller));
	ASSERT_TRUE(run_until(rig, feed(3000)));
	rig_stop_broker(rig, SIGKILL);
	rig_start_broker(rig, NULL);
	ASSERT_TRUE(run_until(rig, feed(5000)));
	ASSERT_TRUE(run_until(rig, feed(TASKS)));
	EXPECT_EQ(2, mqtt.ups);
	emstar_event_destroy(mqtt.ref);

	for (int i = 0; i < TASKS; i++) {
		ASSERT_EQ(1, controller.outcomes[i]);
		ASSERT_GE(1, (int)shared->runs[i]);
	}
	EXPECT_EQ(0, controller.wrong);
	EXPECT_EQ(1, (int)shared->runs[FATAL_TASK]);
	EXPECT_LE(1, controller.unknown);
	EXPECT_GE(2 * AT_ONCE, controller.unknown);
	for (int i = 0; i < WORKERS; i++)
		EXPECT_LT(500, (int)shared->by_worker[i]);
	TH_LOG("%d of %d outcomes were unknown", controller.unknown, TASKS);
}

TEST_HARNESS_MAIN
