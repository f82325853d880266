// SPDX-License-Identifier: MIT
/*
 * A program that calls exit() never finishes its round, so the output that it has queued would be
 * lost. exit() is given no loop, and a loop may move between threads, so the process has one list
 * of all hooks.
 */
#include <pthread.h>

#include "base/log.h"
#include "loop/kind.h"
#include "service/exit_hook.h"

static pthread_mutex_t hooks_lock = PTHREAD_MUTEX_INITIALIZER;
static struct emstar_list hooks = { &hooks, &hooks };

static void lock_hooks(void)
{
	pthread_mutex_lock(&hooks_lock);
}

static void unlock_hooks(void)
{
	pthread_mutex_unlock(&hooks_lock);
}

/* A child may free its loop, so it must not inherit the lock while another thread holds it. */
__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(lock_hooks, unlock_hooks, unlock_hooks);
}

void emstar_exit_hook_add(struct emstar_exit_hook *hook, struct emstar_event *event,
			  void (*run)(struct emstar_exit_hook *hook))
{
	hook->loop = emstar_event_get_loop(event);
	hook->run = run;
	lock_hooks();
	emstar_list_append(&hooks, &hook->node);
	unlock_hooks();
}

void emstar_exit_hook_remove(struct emstar_exit_hook *hook)
{
	if (!hook->loop)
		return;
	lock_hooks();
	emstar_list_remove(&hook->node);
	unlock_hooks();
}

/* The loops of other threads are still running, so their hooks are left alone. */
__attribute__((destructor)) static void run_hooks(void)
{
	emstar_log_bypass_sink();
	lock_hooks();
	for (struct emstar_list *node = hooks.next; node != &hooks; node = node->next) {
		struct emstar_exit_hook *hook = emstar_container_of(node, struct emstar_exit_hook,
								    node);

		if (emstar_loop_is_claimed_here(hook->loop))
			hook->run(hook);
	}
	unlock_hooks();
}
