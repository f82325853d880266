// SPDX-License-Identifier: MIT
/* usage: crowd KIND COUNT. Makes that many of a kind, all on one thing, uses them and ends them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include <emstar/emstar.h>

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition))

static struct emstar_loop *loop;
static struct emstar_event **events;
static struct emstar_label *labels;
static long count, calls;
static int fd;

static _Noreturn void give_up(const char *condition)
{
	fprintf(stderr, "not true: %s\n", condition);
	exit(EXIT_FAILURE);
}

static void run_until_all_are_called(void)
{
	while (calls < count)
		CHECK(emstar_loop_run_once(loop, EMSTAR_SEC(60)) > 0);
}

/* Every other one first, so that neither end of a list is a short cut. */
static long in_turn(long i)
{
	return i < count / 2 ? 2 * i + 1 : 2 * (i - count / 2);
}

static void pause_resume_and_destroy(void)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_event_pause(events[in_turn(i)]));
	for (long i = 0; i < count; i++)
		CHECK(!emstar_event_resume(events[i]));
	for (long i = 0; i < count; i++)
		emstar_event_destroy(events[in_turn(i)]);
}

static int on_event(struct emstar_event *event, void *data)
{
	calls++;
	return EMSTAR_RENEW;
}

static int on_fd(struct emstar_event *event, int ready, uint32_t revents, void *data)
{
	return on_event(event, data);
}

static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	return on_event(event, data);
}

static void on_cancelled(struct emstar_label me, struct emstar_label you,
			 const struct emstar_result *result, void *data)
{
	CHECK(result->error == -ECANCELED);
	calls++;
}

static void fds(void)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_fd_add(loop,
				     EMSTAR_OPTS(fd, .fd = fd, .events = POLLIN, .handler = on_fd),
				     &events[i]));
	for (long i = 0; i < count; i++)
		CHECK(!emstar_fd_set_events(events[in_turn(i)], POLLOUT));
	run_until_all_are_called();
	pause_resume_and_destroy();
}

static void signals(void)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_signal_add(
			loop, EMSTAR_OPTS(signal, .signo = SIGUSR1, .handler = on_signal),
			&events[i]));
	raise(SIGUSR1);
	run_until_all_are_called();
	pause_resume_and_destroy();
}

static void timers(void)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_timer_add(loop, EMSTAR_OPTS(timer, .handler = on_event), &events[i]));
	run_until_all_are_called();
	pause_resume_and_destroy();
}

static void notifications(void)
{
	for (long i = 0; i < count; i++) {
		CHECK(!emstar_notify_add(loop, EMSTAR_OPTS(notify, .handler = on_event),
					 &events[i]));
		emstar_notify_raise(events[i]);
	}
	run_until_all_are_called();
	for (long i = 0; i < count; i++)
		emstar_notify_raise(events[i]);
	pause_resume_and_destroy();
}

static int wait_in_flow(struct emstar_event *flow, void *data)
{
	EMSTAR_FLOW_BEGIN(flow);
	calls++;
	EMSTAR_FLOW_WAIT_FD(flow, fd, POLLIN, EMSTAR_SEC(1000));
	return 0;
}

static void flows(void)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_flow_add(
			loop, EMSTAR_OPTS(flow, .handler = wait_in_flow, .cont.fn = on_cancelled),
			&events[i]));
	run_until_all_are_called();
	calls = 0;
	for (long i = 0; i < count; i++)
		CHECK(!emstar_flow_cancel(events[in_turn(i)]));
	run_until_all_are_called();
}

static int wait_in_task(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	return emstar_task_wait_fd(task, fd, POLLIN, EMSTAR_FOREVER);
}

static int cancel_all(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	for (long i = 0; i < count; i++)
		CHECK(!emstar_task_cancel(emstar_task_get_board(task), labels[in_turn(i)]));
	return 0;
}

/* One executor starts them in order, so all are waiting when the last one runs. */
static void tasks(void)
{
	struct emstar_board *board;

	CHECK(!emstar_board_new(NULL, &board));
	for (long i = 0; i < count; i++)
		CHECK(!emstar_task_start(
			board, EMSTAR_OPTS(task, .fn = wait_in_task, .cont.fn = on_cancelled),
			&labels[i]));
	CHECK(!emstar_task_start(board, EMSTAR_OPTS(task, .fn = cancel_all), NULL));
	CHECK(!emstar_board_start(board) && !emstar_board_wait_idle(board, EMSTAR_FOREVER));
	emstar_board_free(board);
	CHECK(calls == count);
}

static const struct kind {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{ "fds", fds },
	{ "signals", signals },
	{ "timers", timers },
	{ "notifications", notifications },
	{ "flows", flows },
	{ "tasks", tasks },
	{},
};

int main(int argc, char **argv)
{
	const struct kind *kind = kinds;

	CHECK(argc == 3);
	while (kind->name && strcmp(kind->name, argv[1]) != 0)
		kind++;
	count = strtol(argv[2], NULL, 10);
	events = calloc(count, sizeof(struct emstar_event *));
	labels = calloc(count, sizeof(*labels));
	fd = eventfd(0, 0);
	CHECK(kind->name && events && labels && fd >= 0 && !emstar_loop_new(NULL, &loop));
	kind->run();
	emstar_loop_free(loop);
	return EXIT_SUCCESS;
}
