// SPDX-License-Identifier: MIT
/*
 * A worker in the pool "demo". Its function "collatz" counts the steps from a number down to 1, and
 * tells the controller of a very long chain. Start several: the broker shares the tasks among them.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/emstar.h>
#include <emstar/mqtt_call.h>

#define MAX_NUMBER 1000000000
#define VERY_LONG 250

static int collatz(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	char *end, news[64];
	uint64_t start = strtoull(emstar_task_get_request(task, NULL), &end, 10);
	int steps = 0;

	if (!start || start > MAX_NUMBER || end[strspn(end, " \t\r\n")]) {
		emstar_buf_printf(reply, "give a number from 1 to %d", MAX_NUMBER);
		return -EINVAL;
	}
	for (uint64_t n = start; n > 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	if (steps >= VERY_LONG) {
		snprintf(news, sizeof(news), "%" PRIu64 " has a very long chain", start);
		emstar_task_tell(task, news, strlen(news), EMSTAR_SEC(5), EMSTAR_CONT_NIL);
	}
	return emstar_buf_printf(reply, "%d", steps);
}

static int on_report(struct emstar_event *remote, const struct emstar_report *report, void *data)
{
	emstar_log(EMSTAR_LOG_INFO, "%s", report->message);
	return EMSTAR_RENEW;
}

static int work(struct emstar_loop *loop, struct emstar_board *board, const char *broker)
{
	struct emstar_event *mqtt = NULL;
	int err = emstar_board_register(board,
					EMSTAR_OPTS(function, .name = "collatz", .fn = collatz));

	if (!err)
		err = emstar_mqtt_add(loop, EMSTAR_OPTS(mqtt, .broker = broker), &mqtt);
	if (!err)
		err = emstar_mqtt_remote_add(loop,
					     EMSTAR_OPTS(mqtt_remote, .mqtt = mqtt, .board = board,
							 .pool = "demo", .report = on_report),
					     NULL);
	if (!err) {
		emstar_module_ready(loop);
		err = emstar_loop_run(loop);
	}
	emstar_event_destroy(mqtt);
	return err;
}

int main(int argc, char **argv)
{
	struct emstar_board *board = NULL;
	struct emstar_loop *loop;
	int err = emstar_loop_new(NULL, &loop);

	if (!err)
		err = emstar_module_add(loop,
					EMSTAR_OPTS(module, .argc = &argc, .argv = argv,
						    .usage = "usage: worker HOST:PORT",
						    .flags = EMSTAR_MODULE_NO_LOGGER |
							     EMSTAR_MODULE_NO_STATS),
					NULL);
	if (!err && argc != 2) {
		emstar_log(EMSTAR_LOG_ERROR, "name one broker; try --help");
		err = -EINVAL;
	}
	if (!err)
		err = emstar_board_new(EMSTAR_OPTS(board, .secondaries = 2), &board);
	if (!err)
		err = emstar_board_start(board);
	if (!err)
		err = work(loop, board, argv[1]);
	if (err == -ESHUTDOWN) /* --help */
		err = 0;
	if (err < 0)
		emstar_log(EMSTAR_LOG_CRIT, "cannot run: %s", strerror(-err));

	emstar_board_kill(board);
	emstar_loop_free(loop);
	emstar_board_free(board);
	return err ? 1 : 0;
}
