// SPDX-License-Identifier: MIT
/*
 * A request device whose handler is a task. "emstar call tasks/collatz 100000" finds the longest
 * Collatz chain that starts at or below that number, with a child task for each slice of the range.
 * The device answers other clients meanwhile, and tasks/history shows what the board has done.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/emstar.h>

#define MAX_LIMIT 100000000
#define SLICE 10000

struct search {
	uint64_t next, limit;
	uint64_t best, steps;
};

static uint64_t count_steps(uint64_t n)
{
	uint64_t steps = 0;

	for (; n > 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

static int search_slice(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	struct search *search = arg;

	for (int i = 1; i <= SLICE && search->next <= search->limit; i++, search->next++) {
		uint64_t steps = count_steps(search->next);

		if (steps > search->steps) {
			search->best = search->next;
			search->steps = steps;
		}
		if (i % 1000 == 0)
			emstar_task_yield(task);
	}
	return 0;
}

static int collatz(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	struct search search = { .next = 1, .best = 1 };
	char *end;

	search.limit = strtoull(emstar_task_get_request(task, NULL), &end, 10);
	if (!search.limit || search.limit > MAX_LIMIT || end[strspn(end, " \t\r\n")]) {
		emstar_buf_printf(reply, "give a number from 1 to %d\n", MAX_LIMIT);
		return -EINVAL;
	}
	while (search.next <= search.limit) {
		/* A child ends before its parent, so it may use the parent's variables. */
		int err = emstar_task_run(task,
					  EMSTAR_OPTS(task, .fn = search_slice, .arg = &search,
						      .name = "slice"),
					  NULL);

		if (err)
			return err;
	}
	emstar_buf_printf(reply, "%" PRIu64 " takes %" PRIu64 " steps\n", search.best,
			  search.steps);
	return 0;
}

static int on_request(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *board)
{
	return emstar_task_answer(board, EMSTAR_OPTS(task, .fn = collatz, .name = "collatz"), event,
				  msg, NULL);
}

static int serve(struct emstar_loop *loop, struct emstar_board *board)
{
	int err = emstar_request_add(
		loop,
		EMSTAR_OPTS(request, .name = "tasks/collatz", .handler = on_request, .data = board,
			    .usage = "write N for the longest Collatz chain up to N",
			    .timeout = EMSTAR_SEC(60), .flags = EMSTAR_DEV_LINES),
		NULL);

	if (!err)
		err = emstar_history_add(
			loop, EMSTAR_OPTS(history, .name = "tasks/history", .board = board), NULL);
	if (err)
		return err;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

int main(int argc, char **argv)
{
	struct emstar_board *board = NULL;
	struct emstar_loop *loop;
	int err = emstar_loop_new(NULL, &loop);

	if (!err)
		err = emstar_module_add(
			loop, EMSTAR_OPTS(module, .name = "tasks", .argc = &argc, .argv = argv),
			NULL);
	if (!err && argc > 1) {
		emstar_log(EMSTAR_LOG_ERROR, "unknown argument '%s'; try --help", argv[1]);
		err = -EINVAL;
	}
	if (!err)
		err = emstar_board_new(EMSTAR_OPTS(board, .secondaries = 2), &board);
	if (!err)
		err = emstar_board_start(board);
	if (!err)
		err = serve(loop, board);
	if (err == -ESHUTDOWN) /* --help */
		err = 0;
	if (err < 0)
		emstar_log(EMSTAR_LOG_CRIT, "cannot run: %s", strerror(-err));

	/* Order matters: tasks send results to the loop, and the loop's events use the board. */
	emstar_board_kill(board);
	emstar_loop_free(loop);
	emstar_board_free(board);
	return err ? 1 : 0;
}
