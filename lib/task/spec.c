// SPDX-License-Identifier: MIT
/* Task specs: submitting one, cancelling it or asking its stage by label, and finishing it. */
#include "base/opts.h"
#include "task/core.h"

#define ALL_FLAGS (EMSTAR_TASK_YIELD_TO_TAIL | EMSTAR_TASK_BACKLOG | EMSTAR_TASK_CATCH_CANCEL)

static struct emstar_task_spec *take_spare(struct emstar_board *board)
{
	struct emstar_list *link = board->spare.next;

	if (emstar_list_empty(&board->spare))
		return emstar_pool_get(&board->pool);
	emstar_list_remove(link);
	/* An executor used the spare specs last, so they are not in this CPU's cache. */
	__builtin_prefetch(board->spare.next->next, 1);
	return emstar_spec_of(link);
}

static int submit_locked(struct emstar_board *board, const struct emstar_task_opts *opts,
			 unsigned int depth, struct emstar_result_slot *slot,
			 struct emstar_label *you)
{
	struct emstar_function *function;
	struct emstar_task_spec *spec;
	int waits;

	if (board->killed)
		return -ESHUTDOWN;
	waits = depth ? 0 : emstar_admission_check(board, opts->flags);
	if (waits < 0)
		return waits;
	function = emstar_history_find_or_add(board, opts->fn, opts->name);
	spec = function ? take_spare(board) : NULL;
	if (!spec)
		return -ENOMEM;
	if (slot && emstar_labels_add(board->specs, spec, &slot->label)) {
		emstar_list_append(&board->spare, &spec->link);
		return -ENOMEM;
	}
	*spec = (struct emstar_task_spec){
		.function = function,
		.arg = opts->arg,
		.destroy = opts->destroy,
		.slot = slot,
		.queue = opts->queue,
		.flags = opts->flags,
		.depth = depth,
	};
	if (you && slot)
		*you = slot->label;
	emstar_admission_add(board, spec, waits);
	return 0;
}

/* A spec with a @depth is for a child task, which is admitted even to a full board. */
int emstar_spec_submit(struct emstar_board *board, const struct emstar_task_opts *opts,
		       unsigned int depth, struct emstar_label *you)
{
	struct emstar_result_slot *slot = NULL;
	int err = emstar_board_check(board);

	if (err)
		return err;
	if (!opts->fn || opts->queue > EMSTAR_TASK_PRIORITY || opts->flags & ~ALL_FLAGS ||
	    (opts->len && !opts->request))
		return -EINVAL;
	if (opts->len > board->opts.max_size)
		return -EMSGSIZE;
	if (you || opts->len || opts->cont.fn)
		err = emstar_result_slot_new(opts, &slot);
	if (err)
		return err;

	pthread_mutex_lock(&board->lock);
	err = submit_locked(board, opts, depth, slot, you);
	pthread_mutex_unlock(&board->lock);
	if (err)
		emstar_result_slot_free(slot);
	return err;
}

int emstar_task_start(struct emstar_board *board, const struct emstar_task_opts *given,
		      struct emstar_label *you)
{
	struct emstar_task_opts opts;

	if (you)
		*you = EMSTAR_LABEL_NIL;
	return emstar_opts_read(&opts, given) ?: emstar_spec_submit(board, &opts, 0, you);
}

/* After this, no other thread can reach the spec or its task. */
static void unpublish(struct emstar_board *board, struct emstar_task_spec *spec)
{
	if (!spec->slot && !(spec->task && spec->task->has_expected))
		return;
	pthread_mutex_lock(&board->lock);
	if (spec->slot)
		emstar_labels_retire(board->specs, spec->slot->label);
	if (spec->task)
		emstar_list_remove(&spec->task->wake_link);
	pthread_mutex_unlock(&board->lock);
}

/* The task stops counting as live before its continuation runs, so that can start another task. */
void emstar_spec_finish(struct emstar_executor *executor, struct emstar_task_spec *spec, int error,
			uint32_t flags, struct emstar_buf **reply)
{
	struct emstar_board *board = executor->board;
	size_t ended = atomic_load_explicit(&executor->ended, memory_order_relaxed);

	unpublish(board, spec);
	if (spec->cancelled) {
		error = -ECANCELED;
		flags &= ~EMSTAR_RESULT_ANSWERED;
	}
	if (spec->destroy)
		spec->destroy(spec->arg);

	atomic_store_explicit(&executor->ended, ended + 1, memory_order_release);
	/* This unlocked test may miss a spec that is just arriving; end_batch() admits that one. */
	if (board->nr_backlog) {
		pthread_mutex_lock(&board->lock);
		emstar_admission_refill(board);
		pthread_mutex_unlock(&board->lock);
	}
	if (spec->slot)
		emstar_result_slot_deliver(spec->slot, error, flags, reply);
	emstar_list_append(&executor->finished, &spec->link);
}

/*
 * This sets ->cancelled and then reads ->task. A task that begins sets ->task, and reads
 * ->cancelled before it waits. All four are sequentially consistent, so one side sees the other.
 */
static int cancel(struct emstar_board *board, struct emstar_task_spec *spec)
{
	struct emstar_task *task;

	if (spec->cancelled || board->killed)
		return -EALREADY;
	spec->cancelled = true;
	task = spec->slot->task;
	if (task)
		emstar_wakeup_queue_task(task);
	else if (spec->in_backlog)
		emstar_admission_force(board, spec);
	return 0;
}

static int get_stage(struct emstar_board *board, struct emstar_task_spec *spec)
{
	return spec->slot->task ? EMSTAR_TASK_RUNNING : EMSTAR_TASK_WAITING;
}

static int with_spec(struct emstar_board *board, struct emstar_label you,
		     int (*action)(struct emstar_board *board, struct emstar_task_spec *spec))
{
	struct emstar_task_spec *spec;
	int ret = emstar_board_check(board);

	if (ret)
		return ret;
	pthread_mutex_lock(&board->lock);
	spec = emstar_labels_get(board->specs, you);
	ret = spec ? action(board, spec) : -ESTALE;
	pthread_mutex_unlock(&board->lock);
	return ret;
}

int emstar_task_cancel(struct emstar_board *board, struct emstar_label you)
{
	return with_spec(board, you, cancel);
}

int emstar_task_get_stage(struct emstar_board *board, struct emstar_label you)
{
	return with_spec(board, you, get_stage);
}
