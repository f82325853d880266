// SPDX-License-Identifier: MIT
/* Tasks as clients and as servers of devices, with each allocation failing in turn. */
#include <emstar/request.h>
#include <emstar/task.h>

#include "kselftest_harness.h"
#include "lib/service/visitor.h"

#define TASK(name) static int name(struct emstar_task *task, struct emstar_buf *reply, void *arg)

/* The board's own allocations are not this program's subject. */
static struct emstar_board *start_board(void)
{
	long countdown = atomic_exchange(&allocator.countdown, 0);
	struct emstar_board *board;

	REQUIRE(!emstar_board_new(NULL, &board) && !emstar_board_start(board));
	allocator.countdown = countdown;
	return board;
}

static void note_end(struct emstar_label me, struct emstar_label you,
		     const struct emstar_result *result, void *error)
{
	*(atomic_int *)error = result->error;
}

/* A link waits for memory, so a lasting shortage has to be ended from here. */
static int run_task(struct emstar_board *board, emstar_task_fn fn)
{
	int64_t limit = emstar_now() + 2 * TRIAL_PATIENCE;
	atomic_int error = 0;
	int err = emstar_task_start(
		board, EMSTAR_OPTS(task, .fn = fn, .cont = { .fn = note_end, .data = &error }),
		NULL);

	while (emstar_board_wait_idle(board, EMSTAR_MS(5))) {
		REQUIRE(emstar_now() < limit);
		end_shortage();
	}
	return err ?: error;
}

static void run_on_a_board(const void *fn)
{
	struct emstar_board *board = start_board();

	RETRY(run_task(board, *(const emstar_task_fn *)fn));
	emstar_board_free(board);
}

TASK(call)
{
	struct emstar_result result;

	RETRY(emstar_task_call(task, "echo", "hi", 2, TRIAL_PATIENCE, &result));
	REQUIRE(!strcmp(result.data, "hi"));
	return 0;
}

TEST(a_task_may_call_again)
{
	pid_t echo;

	rig_mount();
	echo = rig_serve(EMSTAR_OPTS(server, .name = "echo", .kind = EMSTAR_REQUEST));
	EXPECT_LT(0, fail_each_allocation(run_on_a_board, &(emstar_task_fn){ call }));
	rig_kill(echo);
}

TASK(watch)
{
	struct emstar_value value;

	RETRY(emstar_task_watch(task, "s", "t", TRIAL_PATIENCE, &value));
	REQUIRE(!strcmp(value.data, "packed"));
	return 0;
}

TEST(a_task_still_gets_the_value_that_could_not_be_copied)
{
	rig_mount();
	rig_create(EMSTAR_OPTS(server, .name = "s", .kind = EMSTAR_STATUS,
			       .flags = EMSTAR_DEV_PASSIVE, .text = "", .type = "t",
			       .binary = "packed", .binary_len = 6));
	EXPECT_LT(0, fail_each_allocation(run_on_a_board, &(emstar_task_fn){ watch }));
}

TASK(repeat)
{
	emstar_buf_puts(reply, emstar_task_get_request(task, NULL));
	return 0;
}

static int hand_to_task(struct emstar_event *event, const struct emstar_msg *msg,
			struct emstar_buf *reply, void *board)
{
	return emstar_task_answer(board, EMSTAR_OPTS(task, .fn = repeat), event, msg, NULL);
}

static void answer_by_a_task(const void *unused)
{
	struct emstar_board *board = start_board();
	struct emstar_loop *loop = new_loop(NULL, 0);
	struct outcome outcome;

	RETRY(emstar_request_add(
		loop, EMSTAR_OPTS(request, .name = "r", .handler = hand_to_task, .data = board),
		NULL));
	RETRY(visit(loop, "r", long_text(), &outcome));
	REQUIRE(!strcmp(outcome.value, long_text()));
	RETRY(emstar_history_add(loop, EMSTAR_OPTS(history, .name = "h", .board = board), NULL));
	REQUIRE(!access(RIG_ROOT "/h", F_OK));
	emstar_loop_free(loop);
	emstar_board_free(board);
}

TEST(a_request_that_a_task_answers_gets_its_reply_or_an_error)
{
	pid_t visitor;

	rig_mount();
	visitor = start_visitor();
	EXPECT_LT(0, fail_each_allocation(answer_by_a_task, NULL));
	rig_kill(visitor);
}

TEST_HARNESS_MAIN
