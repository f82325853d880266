// SPDX-License-Identifier: MIT
/*
 * "controller HOST:PORT COUNT" has the workers of the pool "demo" run a task for each number from 1
 * to COUNT, and prints one line for each. These tasks do no harm if they run twice, so one that got
 * no answer, as when its worker died, is sent again.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/emstar.h>
#include <emstar/mqtt_call.h>

#define AT_ONCE 64

struct controller {
	struct emstar_loop *loop;
	struct emstar_event *mqtt, *caller;
	uint64_t count, started, finished;
};

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data);

static void give_up(struct controller *controller, int err)
{
	emstar_log(EMSTAR_LOG_ERROR, "cannot start a task: %s", strerror(-err));
	emstar_loop_quit(controller->loop, 1);
}

static void start(struct controller *controller, uint64_t number)
{
	struct emstar_cont cont = { on_result, { number }, controller };
	char text[24];
	int len = snprintf(text, sizeof(text), "%" PRIu64, number);
	int err = emstar_mqtt_call(controller->caller, "emstar-task/demo/collatz", text, len,
				   EMSTAR_SEC(5), cont, NULL);

	if (err)
		give_up(controller, err);
}

static void start_more(struct controller *controller)
{
	while (controller->started < controller->count &&
	       controller->started - controller->finished < AT_ONCE)
		start(controller, ++controller->started);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	struct controller *controller = data;

	if (!controller->caller)
		return;
	if (result->error == -ETIME || (result->flags & EMSTAR_RESULT_DELIVERED &&
					!(result->flags & EMSTAR_RESULT_ANSWERED))) {
		emstar_log(EMSTAR_LOG_NOTICE, "%" PRIu64 " goes again: %s", me.value,
			   result->error == -ETIME ? "no worker was reached" : "no answer came");
		start(controller, me.value);
		return;
	}
	if (result->error)
		printf("%" PRIu64 " failed: %s\n", me.value, strerror(-result->error));
	else
		printf("%" PRIu64 " takes %s steps\n", me.value, (const char *)result->data);
	if (++controller->finished == controller->count)
		emstar_loop_quit(controller->loop, 0);
	start_more(controller);
}

/* Handles a message or a question from a task. For a question, @reply is the answer. */
static int on_news(struct emstar_event *service, const struct emstar_mqtt_msg *msg,
		   struct emstar_label label, struct emstar_buf *reply, void *data)
{
	emstar_log(EMSTAR_LOG_INFO, "a worker says: %s", (const char *)msg->data);
	return 0;
}

static int control(struct controller *controller, const char *broker)
{
	struct emstar_loop *loop = controller->loop;
	int err = emstar_mqtt_add(loop, EMSTAR_OPTS(mqtt, .broker = broker), &controller->mqtt);

	if (!err)
		err = emstar_mqtt_caller_add(loop,
					     EMSTAR_OPTS(mqtt_caller, .mqtt = controller->mqtt),
					     &controller->caller);
	if (!err)
		err = emstar_mqtt_service_add(loop,
					      EMSTAR_OPTS(mqtt_service, .mqtt = controller->mqtt,
							  .filter = "emstar-controller/demo",
							  .handler = on_news),
					      NULL);
	if (err)
		return err;
	start_more(controller);
	return emstar_loop_run(loop);
}

int main(int argc, char **argv)
{
	struct controller controller = {};
	char *end = NULL;
	int err;

	if (argc == 3 && *argv[2] != '-')
		controller.count = strtoull(argv[2], &end, 10);
	if (!controller.count || *end) {
		fputs("usage: controller HOST:PORT COUNT\n", stderr);
		return 2;
	}
	setlinebuf(stdout);
	err = emstar_loop_new(NULL, &controller.loop) ?: control(&controller, argv[1]);
	if (err < 0)
		emstar_log(EMSTAR_LOG_CRIT, "cannot run: %s", strerror(-err));
	emstar_loop_free(controller.loop);
	return err ? 1 : 0;
}
