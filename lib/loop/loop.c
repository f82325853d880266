// SPDX-License-Identifier: MIT
/* Creating and freeing a loop, running its rounds, quitting, and running inside another loop. */
#include <pthread.h>
#include <stdlib.h>

#include <emstar/log.h>
#include <emstar/stats.h>

#include "base/memory.h"
#include "base/opts.h"
#include "loop/core.h"
#include "loop/kind.h"

/* Set in ->quit while a request to quit is pending. The low 32 bits hold the code. */
#define QUIT_REQUESTED (UINT64_C(1) << 32)

static void loop_init(struct emstar_loop *loop)
{
	for (int level = 0; level < EMSTAR_NR_PRIORITIES; level++) {
		emstar_list_init(&loop->ready[level]);
		emstar_list_init(&loop->tasks[level]);
	}
	emstar_list_init(&loop->raised);
	emstar_list_init(&loop->prepares);
	emstar_list_init(&loop->held);
	emstar_list_init(&loop->events);
	loop->pool.size = EMSTAR_EVENT_SIZE;
	loop->fd_pool.size = EMSTAR_FD_EVENT_SIZE;
	loop->poller.report = emstar_fd_collect;
	loop->poller.outer_fd = -1;
	loop->wake_fd = -1;
	loop->forks = emstar_forks;
}

int emstar_loop_new(const struct emstar_loop_opts *given, struct emstar_loop **loopp)
{
	struct emstar_loop_opts opts;
	struct emstar_loop *loop;
	int err;

	if (!loopp)
		return -EINVAL;
	*loopp = NULL;
	err = emstar_opts_read(&opts, given);
	if (err)
		return err;
	if (opts.flags & ~(uint64_t)EMSTAR_LOOP_VIRTUAL_CLOCK)
		return -EINVAL;
	loop = calloc(1, sizeof(*loop));
	if (!loop)
		return emstar_check_lock_limit(-ENOMEM);
	loop_init(loop);
	emstar_clocks_init(&loop->clocks, opts.flags & EMSTAR_LOOP_VIRTUAL_CLOCK);

	err = emstar_poller_open(&loop->poller, opts.backend);
	if (!err)
		err = emstar_wake_open(loop);
	if (!err)
		err = emstar_clock_use(loop, EMSTAR_CLOCK_MONOTONIC);
	if (err)
		emstar_loop_free(loop);
	else
		*loopp = loop;
	return emstar_check_lock_limit(err);
}

void emstar_loop_free(struct emstar_loop *loop)
{
	if (!loop)
		return;
	/* A child that was forked in a handler will never return to the round. */
	if (loop->callbacks && !emstar_loop_forked(loop)) {
		emstar_log(EMSTAR_LOG_ERROR,
			   "a loop cannot be freed from its own callback: quit, and free it then");
		return;
	}
	loop->closing = true;
	emstar_post_collect(loop);
	emstar_event_destroy_all(&loop->events);
	emstar_wake_close(loop);
	emstar_clocks_close(&loop->clocks);
	emstar_poller_close(&loop->poller);
	emstar_stats_stop(loop);
	emstar_pool_clear(&loop->pool);
	emstar_pool_clear(&loop->fd_pool);
	free(loop);
}

static bool has_raised(struct emstar_loop *loop)
{
	return atomic_load(&loop->new_raises) || !emstar_list_empty(&loop->raised);
}

static bool has_work(struct emstar_loop *loop)
{
	return has_raised(loop) || loop->nr_tasks || atomic_load(&loop->new_posts);
}

static bool has_passed(const struct emstar_loop *loop, int64_t time)
{
	return time != EMSTAR_FOREVER && (!time || time <= emstar_loop_now(loop));
}

/*
 * Arranges for the next timer, @limit or another thread to wake the loop. Returns false if there is
 * work to do now.
 */
static bool prepare_to_sleep(struct emstar_loop *loop, int64_t limit)
{
	if (has_work(loop) || !emstar_clocks_arm(loop, limit)) {
		emstar_clocks_clear_expired(&loop->clocks);
		return false;
	}
	atomic_store(&loop->asleep, true);
	return !has_work(loop);
}

static int wait_for_work(struct emstar_loop *loop, int64_t limit)
{
	bool block = prepare_to_sleep(loop, limit) && !atomic_load(&loop->quit);
	int err = loop->poller.backend->wait(&loop->poller, block);

	atomic_store_explicit(&loop->asleep, false, memory_order_relaxed);
	return err;
}

/* No event becomes ready while the queues are served, so no event can starve another. */
static int serve_ready(struct emstar_loop *loop)
{
	int served = 0;

	for (int level = 0; level < EMSTAR_NR_PRIORITIES; level++) {
		struct emstar_list *queue = &loop->ready[level];

		while (!emstar_list_empty(queue) && !emstar_loop_forked(loop)) {
			struct emstar_event *event =
				emstar_container_of(queue->next, struct emstar_event, ready);

			/* The next event comes into the cache while this one is served. */
			__builtin_prefetch(event->ready.next);
			__builtin_prefetch((char *)event->ready.next + EMSTAR_EVENT_SIZE - 1);
			served += !event->internal;
			emstar_event_serve(event);
		}
	}
	return served;
}

static int serve_prepares(struct emstar_loop *loop)
{
	if (emstar_list_empty(&loop->prepares))
		return 0;
	loop->callbacks++;
	emstar_prepare_collect(loop);
	serve_ready(loop);
	loop->callbacks--;
	return emstar_loop_forked(loop) ? -ECHILD : 0;
}

static int serve_raised(struct emstar_loop *loop)
{
	if (!has_raised(loop))
		return 0;
	emstar_notify_collect(loop);
	return serve_ready(loop);
}

static bool has_user_events(struct emstar_list *queue)
{
	for (struct emstar_list *at = queue->next; at != queue; at = at->next)
		if (!emstar_container_of(at, struct emstar_event, ready)->internal)
			return true;
	return false;
}

static bool is_idle(struct emstar_loop *loop)
{
	for (int level = 0; level < EMSTAR_NR_PRIORITIES; level++)
		if (has_user_events(&loop->ready[level]))
			return false;
	return !has_work(loop) && !atomic_load(&loop->quit);
}

static int run_round(struct emstar_loop *loop, int64_t limit)
{
	int err = serve_prepares(loop) ?: wait_for_work(loop, limit);
	int served;

	/* An outer loop always passes a timeout of 0, but virtual time must still advance. */
	if (loop->clocks.is_virtual && is_idle(loop))
		emstar_clocks_jump(loop,
				   !limit && loop->poller.outer_fd >= 0 ? EMSTAR_FOREVER : limit);
	emstar_timer_collect(loop);
	emstar_notify_collect(loop);
	served = serve_ready(loop);
	served += serve_raised(loop);
	if (emstar_post_serve_one(loop))
		served += 1 + serve_raised(loop);
	if (emstar_loop_forked(loop))
		return -ECHILD;
	return err ? err : served;
}

/* Prepares for the outer loop's sleep: the outer fd must be readable exactly when there is work. */
static void park(struct emstar_loop *loop)
{
	if (serve_prepares(loop))
		return;
	if (prepare_to_sleep(loop, EMSTAR_FOREVER) && loop->poller.backend->park(&loop->poller))
		return;
	atomic_store(&loop->asleep, true);
	emstar_wake(loop);
}

int emstar_loop_run_once(struct emstar_loop *loop, int64_t timeout)
{
	int64_t limit = timeout;
	int served;

	if (!loop || timeout < 0)
		return -EINVAL;
	if (emstar_loop_forked(loop))
		return -ECHILD;
	if (loop->callbacks)
		return -EBUSY;
	if (timeout && timeout != EMSTAR_FOREVER)
		limit = emstar_time_add(emstar_loop_now(loop), timeout);

	emstar_loop_claim(loop);
	atomic_store_explicit(&loop->has_quit, false, memory_order_relaxed);
	loop->callbacks++;
	do {
		served = run_round(loop, limit);
	} while (!served && !atomic_load(&loop->quit) && !has_passed(loop, limit));
	loop->callbacks--;

	if (loop->poller.outer_fd >= 0 && served != -ECHILD)
		park(loop);
	return served;
}

int emstar_loop_run(struct emstar_loop *loop)
{
	int code;

	if (!loop)
		return -EINVAL;
	/* A request to quit is for the run that is under way, not for a nested one. */
	if (loop->callbacks && !emstar_loop_forked(loop))
		return -EBUSY;
	while (!emstar_loop_take_quit(loop, &code)) {
		int served = emstar_loop_run_once(loop, EMSTAR_FOREVER);

		if (served < 0)
			return served;
	}
	return code;
}

void emstar_loop_quit(struct emstar_loop *loop, int code)
{
	uint64_t none = 0;

	if (!loop)
		return;
	emstar_wake_begin(loop);
	atomic_compare_exchange_strong(&loop->quit, &none, QUIT_REQUESTED | (uint32_t)code);
	emstar_wake_end(loop);
}

bool emstar_loop_take_quit(struct emstar_loop *loop, int *code)
{
	uint64_t request;

	if (!atomic_load(&loop->quit))
		return false;
	loop->has_quit = true;
	request = atomic_exchange(&loop->quit, 0);
	if (code)
		*code = (int)(uint32_t)request;
	if (loop->on_quit && !loop->callbacks && !emstar_loop_forked(loop)) {
		loop->callbacks++;
		loop->on_quit(loop->context);
		loop->callbacks--;
	}
	return true;
}

/* Whether the loop is about to quit, has quit, or is being freed. Any thread may ask. */
bool emstar_loop_is_ending(const struct emstar_loop *loop)
{
	return loop->quit || loop->has_quit || loop->closing;
}

struct emstar_loop_context *emstar_loop_get_context(const struct emstar_loop *loop)
{
	return loop->context;
}

/* @on_quit runs when the loop quits, to finish the work that was left for the next round. */
void emstar_loop_set_context(struct emstar_loop *loop, struct emstar_loop_context *context,
			     void (*on_quit)(struct emstar_loop_context *context))
{
	loop->context = context;
	loop->on_quit = on_quit;
}

/*
 * Records that this thread is using the loop. A loop may move between threads, and a thread that
 * calls exit() must not run the exit hooks of another thread's loop.
 */
void emstar_loop_claim(struct emstar_loop *loop)
{
	atomic_store_explicit(&loop->thread, pthread_self(), memory_order_relaxed);
}

bool emstar_loop_is_claimed_here(const struct emstar_loop *loop)
{
	return pthread_equal(loop->thread, pthread_self()) && !emstar_loop_forked(loop);
}

int emstar_loop_get_fd(struct emstar_loop *loop)
{
	int err;

	if (!loop)
		return -EINVAL;
	if (emstar_loop_forked(loop))
		return -ECHILD;
	if (loop->poller.outer_fd < 0) {
		err = emstar_poller_expose(&loop->poller, loop->wake_fd);
		if (err)
			return err;
		/* Ask for a first round, at the end of which the loop parks. */
		atomic_store(&loop->asleep, true);
		emstar_wake(loop);
	}
	return loop->poller.outer_fd;
}

const char *emstar_loop_get_backend(const struct emstar_loop *loop)
{
	return loop->poller.backend->name;
}

bool emstar_loop_is_inherited(const struct emstar_loop *loop)
{
	return emstar_loop_forked(loop);
}
