// SPDX-License-Identifier: MIT
/*
 * Beginning and ending a task on its executor, and the task's getters. A task is ended from the
 * executor's stack, before its own stack is released.
 */
#include "task/core.h"

#define MAX_SPARE_REPLY 4096

static void task_main(struct emstar_context *context)
{
	struct emstar_task *task = emstar_container_of(context, struct emstar_task, context);

	task->error = task->spec->function->fn(task, task->reply, task->spec->arg);
	task->phase = EMSTAR_PHASE_RETURNED;
	emstar_context_exit(context);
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
	*task = (struct emstar_task){
		.spec = spec,
		.executor = executor,
		.stack = stack,
		.counters = &spec->function->counters[executor->index],
		.reply = executor->spare_reply,
	};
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

static struct emstar_result result_of(struct emstar_task *task)
{
	struct emstar_result result = { .error = -ECANCELED, .flags = EMSTAR_RESULT_DELIVERED };

	if (task->phase == EMSTAR_PHASE_RETURNED) {
		emstar_counter_add(&task->counters->completions, 1);
		result.error = task->error < 0 ? task->error : emstar_buf_error(task->reply);
		if (task->error < 0 || !result.error)
			result.flags |= EMSTAR_RESULT_ANSWERED;
	}
	/* Drop an incomplete reply, so that it is not taken for a whole one. */
	if (task->phase != EMSTAR_PHASE_RETURNED || emstar_buf_error(task->reply))
		emstar_buf_reset(task->reply);
	return result;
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
	emstar_spec_finish(executor, task->spec, result_of(task), &task->reply);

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
