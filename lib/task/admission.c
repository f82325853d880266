// SPDX-License-Identifier: MIT
/*
 * Admission: the limit on live tasks, and the backlog of those that wait for room. Each executor
 * counts the tasks that end on it, so that a stream of small tasks does not bounce a shared counter
 * between CPUs.
 */
#include "task/core.h"

static size_t count_live(struct emstar_board *board)
{
	board->ended_seen = 0;
	for (unsigned int i = 0; i < board->nr_executors; i++)
		board->ended_seen += board->executors[i].ended;
	return board->admitted - board->ended_seen;
}

static bool has_room(struct emstar_board *board)
{
	return board->admitted - board->ended_seen < board->opts.max_tasks ||
	       count_live(board) < board->opts.max_tasks;
}

bool emstar_admission_is_empty(const struct emstar_board *board)
{
	return board->retired == board->admitted && !board->nr_backlog;
}

/* Returns 0 if a task may be admitted now, 1 if it must wait in the backlog, or -EAGAIN. */
int emstar_admission_check(struct emstar_board *board, unsigned int flags)
{
	emstar_admission_refill(board);
	if (!board->nr_backlog && has_room(board))
		return 0;
	return flags & EMSTAR_TASK_BACKLOG && board->nr_backlog < board->opts.backlog ? 1 : -EAGAIN;
}

void emstar_admission_add(struct emstar_board *board, struct emstar_task_spec *spec, bool waits)
{
	spec->in_backlog = waits;
	if (waits) {
		emstar_list_append(&board->backlog, &spec->link);
		board->nr_backlog++;
	} else {
		board->admitted++;
		emstar_wakeup_queue_spec(board, spec);
	}
}

/* Admit a spec from the backlog, even if the board is full. */
void emstar_admission_force(struct emstar_board *board, struct emstar_task_spec *spec)
{
	emstar_list_remove(&spec->link);
	board->nr_backlog--;
	emstar_admission_add(board, spec, false);
}

void emstar_admission_refill(struct emstar_board *board)
{
	while (board->nr_backlog && (board->killed || has_room(board)))
		emstar_admission_force(board, emstar_spec_of(board->backlog.next));
}

size_t emstar_board_count(struct emstar_board *board)
{
	size_t live;

	if (emstar_board_check(board))
		return 0;
	pthread_mutex_lock(&board->lock);
	live = count_live(board);
	pthread_mutex_unlock(&board->lock);
	return live;
}
