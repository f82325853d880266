/* SPDX-License-Identifier: MIT */
/* The private structures of loops and events, and the functions that the loop's files share. */
#ifndef EMSTAR_LOOP_CORE_H
#define EMSTAR_LOOP_CORE_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include <emstar/fd.h>

#include "base/fork.h"
#include "base/list.h"
#include "loop/backend/poller.h"
#include "loop/clock.h"
#include "loop/pool.h"

#define EMSTAR_NR_PRIORITIES (EMSTAR_PRIORITY_HIGHEST - EMSTAR_PRIORITY_LOWEST + 1)

/* Events hold this in place of a pointer to their operations, to keep timers small. */
enum emstar_event_type {
	EMSTAR_TYPE_TIMER,
	EMSTAR_TYPE_FD,
	EMSTAR_TYPE_NOTIFY,
	EMSTAR_TYPE_PREPARE,
	EMSTAR_TYPE_POST,
	EMSTAR_TYPE_FLOW,
	EMSTAR_TYPE_COMPOSITE,
};

/* Most events have neither a name nor a free_data, so these are kept outside the event. */
struct emstar_event_extra {
	void (*free_data)(void *data);
	bool has_name;
	char name[];
};

struct emstar_event {
	struct emstar_list ready; /* in a queue of the loop, while it waits for its turn */
	struct emstar_loop *loop;
	void *data;
	uint8_t type;
	bool dead; /* other threads read this and ->type, so neither is a bit-field */
	signed int priority : 3;
	bool ignores_pause : 1;
	bool running : 1;
	bool internal : 1; /* added by the loop itself, and not counted as work */
	bool inherits : 1; /* its priority is its parent's */
	bool paused : 1;
	bool held : 1; /* paused, either itself or through an ancestor */
	bool catches_up : 1; /* this and the next three are for timers; they fit in padding */
	bool stopped : 1; /* the timer is stopped, but its entry is still in the heap */
	uint8_t clock : 2;
	uint32_t position; /* in the heap */
	struct emstar_event **ref;
	struct emstar_event *parent; /* held until this event's memory is released */
	struct emstar_list sibling; /* among the parent's children, or the loop's */
	struct emstar_event_extra *extra; /* or NULL */
};

/* The sizes of all events but composites. A timer also has an entry in the heap. */
#define EMSTAR_EVENT_SIZE (sizeof(struct emstar_event) + 24)
#define EMSTAR_FD_EVENT_SIZE (sizeof(struct emstar_event) + 32)

struct emstar_event_ops {
	const char *name;
	/* Call the handler, and return its verdict. */
	int (*fire)(struct emstar_event *event);
	/* Optional. By default, a paused event that is ready waits in the loop's ->held list. */
	void (*pause)(struct emstar_event *event);
	int (*resume)(struct emstar_event *event);
	void (*reprioritize)(struct emstar_event *event);
	/* The event has just been destroyed. Make sure that nothing makes it ready again. */
	void (*stop)(struct emstar_event *event);
	/* The event is dead and its handler is not running. */
	void (*release)(struct emstar_event *event);
};

extern const struct emstar_event_ops emstar_timer_ops, emstar_fd_ops, emstar_notify_ops,
	emstar_prepare_ops, emstar_post_ops, emstar_flow_ops, emstar_composite_ops;

struct emstar_loop_context;
struct emstar_notify;
struct emstar_post;
struct emstar_stats;

struct emstar_loop {
	struct emstar_list ready[EMSTAR_NR_PRIORITIES]; /* highest first */
	struct emstar_list raised; /* notifications and resumed events, to be made ready soon */
	struct emstar_list held; /* paused events that would be ready */
	struct emstar_list tasks[EMSTAR_NR_PRIORITIES]; /* highest first */
	size_t nr_tasks;
	struct emstar_list prepares; /* the events that run before every wait */
	struct emstar_list events; /* those with no parent, oldest first */
	struct emstar_pool pool, fd_pool;
	struct emstar_clocks clocks;
	int64_t tick_due; /* this and the next describe the timer whose handler is running */
	uint64_t ticks_missed;
	struct emstar_stats *stats; /* NULL while they are off */
	struct emstar_event *serving; /* the event whose handler is running, or NULL */
	struct emstar_poller poller;
	unsigned int forks; /* emstar_forks when the loop was made */
	unsigned int callbacks; /* how many calls that may run the user's code are under way */
	struct emstar_loop_context *context; /* what its device events share, or NULL */
	void (*on_quit)(struct emstar_loop_context *context); /* set with ->context */
	_Atomic pthread_t thread; /* the last to run the loop or to claim it */

	/* Shared with other threads and with signal handlers: see wake.c. */
	atomic_bool closing;
	atomic_bool has_quit; /* and has not been run since */
	_Atomic(struct emstar_post *) new_posts; /* posted, newest first */
	_Atomic(struct emstar_notify *) new_raises; /* raised, newest first */
	_Atomic uint64_t quit;
	atomic_bool asleep;
	atomic_uint wakers;
	int wake_fd;
};

/* event.c */
int emstar_event_check_opts(struct emstar_loop *loop, const struct emstar_event_opts *opts,
			    struct emstar_event **ref);
const struct emstar_event_ops *emstar_event_ops(const struct emstar_event *event);
int emstar_event_prepare(struct emstar_event *event, struct emstar_loop *loop,
			 const struct emstar_event_opts *opts);
int emstar_event_init(struct emstar_event *event, struct emstar_loop *loop,
		      const struct emstar_event_opts *opts, struct emstar_event **ref);
int emstar_event_new(struct emstar_loop *loop, enum emstar_event_type type,
		     const struct emstar_event_opts *opts, struct emstar_event **ref,
		     struct emstar_event **event);
int emstar_event_set_extra(struct emstar_event *event, const char *name,
			   void (*free_data)(void *data));
void emstar_event_free_extra(struct emstar_event *event);
void emstar_event_free(struct emstar_event *event);
void emstar_event_destroy_all(struct emstar_list *siblings);
void emstar_event_serve(struct emstar_event *event);

/* composite.c */
void emstar_composite_add_child(struct emstar_event *parent, struct emstar_event *child);
struct emstar_list *emstar_composite_children(struct emstar_event *event);
const char *emstar_composite_kind_name(const struct emstar_event *event);

/* timer.c, notify.c, prepare.c and fd.c: each makes its events ready */
void emstar_timer_collect(struct emstar_loop *loop);
void emstar_notify_collect(struct emstar_loop *loop);
void emstar_prepare_collect(struct emstar_loop *loop);
void emstar_fd_collect(void *first, uint32_t revents);
int emstar_fd_add_internal(struct emstar_loop *loop, int fd, emstar_fd_fn handler, void *data);

/* post.c */
void emstar_post_collect(struct emstar_loop *loop);
int emstar_post_serve_one(struct emstar_loop *loop);

/* stats.c, and what it needs of timer.c */
int emstar_stats_fire(struct emstar_event *event, int (*fire)(struct emstar_event *event));
int64_t emstar_timer_lateness(const struct emstar_event *event);

/* wake.c */
int emstar_wake_open(struct emstar_loop *loop);
void emstar_wake_close(struct emstar_loop *loop);
void emstar_wake_begin(struct emstar_loop *loop);
void emstar_wake_end(struct emstar_loop *loop);
void emstar_wake(struct emstar_loop *loop);

static inline bool emstar_loop_forked(const struct emstar_loop *loop)
{
	return loop->forks != emstar_forks;
}

/*
 * Call this after a change to a timer or an fd. A loop that runs inside another loop must run a
 * round to act on the change, so this wakes the outer loop.
 */
static inline void emstar_loop_changed(struct emstar_loop *loop)
{
	if (loop->poller.outer_fd >= 0)
		emstar_wake(loop);
}

/* Returns 0 if @event is alive and has @type, and otherwise the error for a method to return. */
static inline int emstar_event_check(const struct emstar_event *event, enum emstar_event_type type)
{
	if (!event || event->dead)
		return -ENOENT;
	return event->type == type ? 0 : -EINVAL;
}

/* For a constructor that fails after it has made the event: its caller still owns the data. */
static inline void emstar_event_keep_data(struct emstar_event *event)
{
	if (event->extra)
		event->extra->free_data = NULL;
}

static inline int emstar_event_level(const struct emstar_event *event)
{
	return EMSTAR_PRIORITY_HIGHEST - event->priority;
}

static inline void emstar_event_make_ready(struct emstar_event *event)
{
	struct emstar_loop *loop = event->loop;

	if (emstar_list_empty(&event->ready))
		emstar_list_append(event->held ? &loop->held :
						 &loop->ready[emstar_event_level(event)],
				   &event->ready);
}

#endif
