// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdlib.h>

#include "base/log.h"
#include "loop/kind.h"
#include "service/loop_context.h"

/* The lock guards the list alone. A hub itself belongs to its loop's thread. */
static pthread_mutex_t hubs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct emstar_list hubs = { &hubs, &hubs };

static void lock_hubs(void)
{
	pthread_mutex_lock(&hubs_lock);
}

static void unlock_hubs(void)
{
	pthread_mutex_unlock(&hubs_lock);
}

/* A child may free its loop, so it must not inherit the lock from another thread. */
static void guard_forks(void)
{
	pthread_atfork(lock_hubs, unlock_hubs, unlock_hubs);
}

/* The last handlers of a round, such as those of signals, leave their changes to the next. */
static void publish_at_quit(void *data)
{
	struct emstar_hub *hub = data;

	hub->users++;
	emstar_hub_publish(hub);
	emstar_hub_put(hub);
}

static struct emstar_hub *find_or_add(struct emstar_loop *loop)
{
	struct emstar_hub *hub;

	for (struct emstar_list *node = hubs.next; node != &hubs; node = node->next) {
		hub = emstar_container_of(node, struct emstar_hub, node);
		if (hub->loop == loop)
			return hub;
	}
	hub = calloc(1, sizeof(*hub));
	if (!hub)
		return NULL;
	hub->loop = loop;
	emstar_list_init(&hub->changes);
	emstar_list_init(&hub->exit_hooks);
	emstar_inotify_init(&hub->inotify, loop);
	emstar_loop_set_on_quit(loop, publish_at_quit, hub);
	emstar_list_append(&hubs, &hub->node);
	return hub;
}

/* Returns NULL for lack of memory. */
struct emstar_hub *emstar_hub_get(struct emstar_loop *loop)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct emstar_hub *hub;

	pthread_once(&once, guard_forks);
	lock_hubs();
	hub = find_or_add(loop);
	unlock_hubs();
	if (hub)
		hub->users++;
	return hub;
}

void emstar_hub_put(struct emstar_hub *hub)
{
	if (!hub || --hub->users)
		return;
	lock_hubs();
	emstar_list_remove(&hub->node);
	unlock_hubs();
	emstar_loop_set_on_quit(hub->loop, NULL, NULL);
	emstar_inotify_close(&hub->inotify);
	free(hub);
}

/* The owner takes the hook out of the list before it puts the hub. */
void emstar_hub_add_exit_hook(struct emstar_hub *hub, struct emstar_exit_hook *hook,
			      void (*run)(struct emstar_exit_hook *hook))
{
	hook->run = run;
	emstar_list_append(&hub->exit_hooks, &hook->node);
}

void emstar_hub_add_change(struct emstar_hub *hub, struct emstar_change *change)
{
	emstar_loop_claim(hub->loop);
	emstar_list_append(&hub->changes, &change->node);
}

/* This runs users' handlers, which may destroy any event. Changes that they make are left. */
void emstar_hub_publish(struct emstar_hub *hub)
{
	struct emstar_list due;

	if (emstar_list_empty(&hub->changes))
		return;
	/* The new head takes the old one's place in the ring. */
	emstar_list_append(&hub->changes, &due);
	emstar_list_remove(&hub->changes);
	while (!emstar_list_empty(&due)) {
		struct emstar_change *change = emstar_container_of(due.next, struct emstar_change,
								   node);

		emstar_list_remove(&change->node);
		change->publish(change);
	}
}

static void run_exit_hooks(struct emstar_hub *hub)
{
	while (!emstar_list_empty(&hub->exit_hooks)) {
		struct emstar_exit_hook *hook = emstar_container_of(hub->exit_hooks.next,
								    struct emstar_exit_hook, node);

		emstar_list_remove(&hook->node);
		hook->run(hook);
	}
}

/*
 * A program that exits never ends its round. No handler may run, as its data may have been on the
 * stack of main(); and the loops of other threads are still running.
 */
__attribute__((destructor)) static void publish_at_exit(void)
{
	emstar_log_leave_sink();
	lock_hubs();
	for (struct emstar_list *node = hubs.next; node != &hubs; node = node->next) {
		struct emstar_hub *hub = emstar_container_of(node, struct emstar_hub, node);

		if (emstar_loop_is_claimed_here(hub->loop))
			run_exit_hooks(hub);
	}
	unlock_hubs();
}
