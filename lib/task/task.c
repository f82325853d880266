// SPDX-License-Identifier: MIT
/*
 * Beginning and ending a task on its executor, and the task's getters. A task is ended from the
 * executor's stack, before its own stack is released.
 */
#include "task/core.h"

#define MAX_SPARE_REPLY 4096

static void task_main(void *context)
{
	struct emstar_task *task = emstar_container_of(context, struct emstar_task, context);

	task->error = task->spec->function->fn(task, task->reply, task->spec->arg);
	task->phase = EMSTAR_PHASE_RETURNED;
}

int emstar_task_begin(struct emstar_executor *executor, struct emstar_task_spec *spec)
{
	size_t size = (executor->stacks.size - sizeof(struct emstar_task)) & -EMSTAR_CACHE_LINE;
	struct emstar_board *board = executor->board;
	struct emstar_stack *stack;
	struct emstar_task *task;

	if (spec->cancelled || board->killed)
		return -ECANCELED;
	if (!executor->spare_reply && emstar_buf_new(board->opts.max_size, &executor->spare_reply))
		return -ENOMEM;
	stack = emstar_stack_get(&executor->stacks);
	if (!stack)
		return -ENOMEM;

	task = (struct emstar_task *)(stack->base + size);
	/* Zeroing the whole structure first would add a tenth to the cost of a small task. */
	task->spec = spec;
	task->executor = executor;
	task->stack = stack;
	task->counters = &spec->function->counters[executor->index];
	task->phase = EMSTAR_PHASE_READY;
	task->has_seen_cancel = task->has_seen_kill = task->has_expected = false;
	task->scope = task->timer = task->fd = NULL;
	task->value = NULL;
	task->clients = NULL;
	task->reply = executor->spare_reply;
	executor->spare_reply = NULL;
	emstar_list_init(&task->wake_link);
	emstar_list_init(&task->expected);
	emstar_list_append(&executor->started, &task->sibling);
	emstar_context_init(&task->context, stack->base, size, task_main);
	emstar_counter_add(&task->counters->runs, 1);

	spec->task = task;
	if (spec->slot)
		spec->slot->task = task;
	return 0;
}

static void finish(struct emstar_task *task)
{
	uint32_t flags = EMSTAR_RESULT_DELIVERED;
	int error = -ECANCELED;

	if (task->phase == EMSTAR_PHASE_RETURNED) {
		emstar_counter_add(&task->counters->completions, 1);
		error = task->error < 0 ? task->error : emstar_buf_error(task->reply);
		if (task->error < 0 || !error)
			flags |= EMSTAR_RESULT_ANSWERED;
	}
	/* Drop an incomplete reply, so that it is not taken for a whole one. */
	if (error && (task->phase != EMSTAR_PHASE_RETURNED || emstar_buf_error(task->reply)))
		emstar_buf_reset(task->reply);
	emstar_spec_finish(task->executor, task->spec, error, flags, &task->reply);
}

static void put_reply(struct emstar_executor *executor, struct emstar_buf *reply)
{
	if (!reply || executor->spare_reply || emstar_buf_len(reply) > MAX_SPARE_REPLY) {
		emstar_buf_free(reply);
		return;
	}
	emstar_buf_reset(reply);
	executor->spare_reply = reply;
}

void emstar_task_end(struct emstar_task *task)
{
	struct emstar_executor *executor = task->executor;

	emstar_event_destroy(task->scope);
	emstar_event_destroy(task->fd);
	if (task->has_expected)
		emstar_task_forget_all(task);
	emstar_list_remove(&task->sibling);
	finish(task);

	put_reply(executor, task->reply);
	emstar_context_clear(&task->context);
	emstar_stack_put(&executor->stacks, task->stack);
}

bool emstar_task_is_cancelled(const struct emstar_task *task)
{
	return task->spec->cancelled || task->executor->board->killed;
}

struct emstar_board *emstar_task_get_board(const struct emstar_task *task)
{
	return task->executor->board;
}

unsigned int emstar_task_get_executor(const struct emstar_task *task)
{
	return task->executor->index;
}

struct emstar_loop *emstar_task_get_loop(const struct emstar_task *task)
{
	return task->executor->loop;
}

int emstar_task_get_scope(struct emstar_task *task, struct emstar_event **scope)
{
	static const struct emstar_event_kind kind = { .size = sizeof(kind) };
	int err = 0;

	if (!task->scope)
		err = emstar_composite_add(task->executor->loop,
					   EMSTAR_OPTS(composite, .kind = &kind), &task->scope);
	*scope = task->scope;
	return err;
}

const void *emstar_task_get_request(const struct emstar_task *task, size_t *len)
{
	const struct emstar_result_slot *slot = task->spec->slot;

	if (len)
		*len = slot ? slot->len : 0;
	return slot ? (const void *)slot->request : "";
}
