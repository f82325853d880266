// SPDX-License-Identifier: MIT
/* Boards, tasks and remotes, with each allocation failing in turn. */
#include <sys/eventfd.h>

#include "controller.h"
#include "shortage.h"

static struct emstar_board *start_board(const char *backend, uint32_t secondaries)
{
	struct emstar_board *board;

	RETRY(emstar_board_new(EMSTAR_OPTS(board, .secondaries = secondaries, .backend = backend),
			       &board));
	RETRY(emstar_board_start(board));
	return board;
}

/* Its argument is destroyed, and its continuation called, once if it was accepted and else never. */
static int run_probe(struct emstar_board *board, emstar_task_fn fn, struct probe *probe)
{
	int err;

	*probe = (struct probe){ 0 };
	err = START_ON(board, probe, .fn = fn, .name = "probe");
	REQUIRE(!emstar_board_wait_idle(board, PATIENCE));
	REQUIRE(probe->ends == !err && probe->destroyed == !err);
	return err ?: probe->result.error;
}

static void run_one_task(const void *backend)
{
	struct emstar_board *board = start_board(backend, 1);
	struct probe probe;

	RETRY(run_probe(board, step, &probe));
	REQUIRE(probe.steps == 1 && history_of(board, step).completions == 1);
	REQUIRE(!strcmp(history_of(board, step).name, "probe"));
	emstar_board_free(board);
}

TEST_F(board, a_task_is_refused_or_ends_once)
{
	ASSERT_LT(0, fail_each_allocation(run_one_task, variant->backend));
}

TASK(child)
{
	int fd = eventfd(1, 0);
	int ready = emstar_task_wait_fd(task, fd, POLLIN, PATIENCE);

	close(fd);
	if (ready != POLLIN)
		return ready;
	emstar_buf_puts(reply, long_text());
	return emstar_task_sleep(task, 1);
}

TASK(parent)
{
	struct emstar_result result;
	int err = emstar_task_run(task, EMSTAR_OPTS(task, .fn = child), &result);

	emstar_buf_append(reply, result.data, result.len);
	return err;
}

static void run_a_family(const void *unused)
{
	struct emstar_board *board = start_board(NULL, 0);
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct outcome outcome;

	RETRY(emstar_task_start(board, EMSTAR_OPTS(task, .fn = parent, .loop = loop, .cont = expect_outcome(&outcome)), NULL) ?:
		      await_outcome(loop, &outcome));
	REQUIRE(!strcmp(outcome.value, long_text()));
	emstar_board_free(board);
	emstar_loop_free(loop);
}

TEST(a_reply_reaches_a_parent_and_a_loop_whole_or_as_an_error)
{
	ASSERT_LT(0, fail_each_allocation(run_a_family, NULL));
}

TASK(consult)
{
	struct emstar_result result;
	struct emstar_cont told;

	RETRY(emstar_task_ask(task, emstar_task_get_request(task, NULL), 2, PATIENCE, &result));
	emstar_buf_puts(reply, result.data);
	RETRY(emstar_task_expect(task, &told)			     ?:
		      emstar_task_tell(task, "5", 1, PATIENCE, told) ?:
		      emstar_task_await(task, told.me, EMSTAR_FOREVER, NULL));
	++*(int *)arg;
	return 0;
}

static void run_a_remote_task(const void *unused)
{
	struct emstar_board *board = start_board(NULL, 0);
	struct controller controller = { .loop = new_loop(NULL, 0) };
	struct outcome outcome;
	int runs = 0;

	RETRY(emstar_board_register(board, EMSTAR_OPTS(function, .name = "consult", .fn = consult,
						       .arg = &runs)));
	RETRY(controller_join(&controller, board, 0));
	RETRY(emstar_remote_start(controller.remote, EMSTAR_OPTS(remote_start, .name = "consult", .request = "27", .len = 2, .deadline = emstar_now() + PATIENCE, .cont = expect_outcome(&outcome)), NULL) ?:
		      await_outcome(controller.loop, &outcome));
	REQUIRE(!strcmp(outcome.value, "111") && controller.nr_told == runs);
	emstar_loop_free(controller.loop);
	emstar_board_free(board);
}

TEST(each_message_of_a_remote_task_is_refused_or_arrives_once)
{
	ASSERT_LT(0, fail_each_allocation(run_a_remote_task, NULL));
}

TEST_HARNESS_MAIN
