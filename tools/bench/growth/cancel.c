// SPDX-License-Identifier: MIT
/* Tasks that all wait for one fd are cancelled, one by one. */

#include <sys/eventfd.h>
#include <unistd.h>

#include "growth.h"

static long nr_cancelled;

static int wait_for_input(struct emstar_task *task, struct emstar_buf *reply, void *fd)
{
	return emstar_task_wait_fd(task, *(int *)fd, POLLIN, EMSTAR_FOREVER);
}

static void on_end(struct emstar_label me, struct emstar_label you,
		   const struct emstar_result *result, void *data)
{
	nr_cancelled += result->error == -ECANCELED;
}

static void await_waits(struct emstar_board *board)
{
	struct emstar_history_row row = { .size = sizeof(row) };

	while (row.waits < (uint64_t)size) {
		usleep(10000);
		check(!emstar_history_find(board, wait_for_input, &row));
	}
}

int64_t cancel_tasks(void)
{
	struct emstar_label *tasks = calloc(size, sizeof(*tasks));
	int fd = eventfd(0, EFD_CLOEXEC);
	struct emstar_board *board;
	int64_t cost;

	check(tasks && fd >= 0 && !emstar_board_new(EMSTAR_OPTS(board, .max_tasks = size), &board));
	for (long i = 0; i < size; i++)
		check(!emstar_task_start(board,
					 EMSTAR_OPTS(task, .fn = wait_for_input, .arg = &fd,
						     .cont.fn = on_end),
					 &tasks[i]));
	check(!emstar_board_start(board));
	await_waits(board);

	cost = cpu_time();
	for (long i = 0; i < size; i++)
		check(!emstar_task_cancel(board, tasks[i]));
	check(!emstar_board_wait_idle(board, EMSTAR_FOREVER));
	cost = cpu_time() - cost;

	check(nr_cancelled == size);
	free(tasks);
	return cost;
}
