// SPDX-License-Identifier: MIT
/*
 * Signal events. A signal can be read only once, so all its events share one signalfd. Each event
 * polls that fd, and the first to be served passes what it reads to all of them.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/notify.h>
#include <emstar/signal.h>

#include "base/list.h"
#include "base/opts.h"
#include "loop/kind.h"

#define MAX_KEPT 1024 /* the most signals that wait for one listener */

struct source {
	struct emstar_list listeners;
	int fd;
};

/* A real-time signal that arrived while an earlier one was still pending for the listener */
struct queued_signal {
	struct emstar_list link;
	struct signalfd_siginfo info;
};

#define to_queued(at) emstar_container_of(at, struct queued_signal, link)

struct listener {
	struct emstar_event *event, *notify;
	struct emstar_signal_opts opts;
	struct source *source;
	struct emstar_list link;
	struct signalfd_siginfo info;
	bool pending;
	struct emstar_list backlog; /* oldest first */
	size_t backlog_len;
};

static struct claim {
	_Atomic(struct emstar_loop *) loop; /* the only loop that may touch the other fields */
	struct source *source;
	bool must_unblock;
} claims[NSIG];

static int atfork_error;

static sigset_t set_of(int signo)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	return set;
}

static void release_claim(int signo)
{
	struct claim *claim = &claims[signo];
	sigset_t set = set_of(signo);

	if (claim->must_unblock)
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	claim->must_unblock = false;
	claim->source = NULL;
	atomic_store(&claim->loop, NULL);
}

/*
 * Runs in a forked child, which cannot run the loop. The signal mask survives exec, so these
 * signals would otherwise stay blocked for good.
 */
static void release_claims(void)
{
	for (int signo = 1; signo < NSIG; signo++)
		if (atomic_load(&claims[signo].loop))
			release_claim(signo);
}

static void register_atfork(void)
{
	atfork_error = -pthread_atfork(NULL, NULL, release_claims);
}

static int open_source(struct claim *claim, int signo)
{
	struct source *source = malloc(sizeof(*source));
	sigset_t set = set_of(signo), before;

	if (!source)
		return -ENOMEM;
	source->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (source->fd < 0) {
		int err = -errno;

		free(source);
		return err;
	}
	emstar_list_init(&source->listeners);
	pthread_sigmask(SIG_BLOCK, &set, &before);
	claim->must_unblock = !sigismember(&before, signo);
	claim->source = source;
	return 0;
}

static int join_source(struct listener *listener, struct emstar_loop *loop)
{
	int signo = listener->opts.signo;
	struct claim *claim = &claims[signo];
	struct emstar_loop *owner = NULL;

	if (atomic_compare_exchange_strong(&claim->loop, &owner, loop)) {
		int err = open_source(claim, signo);

		if (err) {
			release_claim(signo);
			return err;
		}
	} else if (owner != loop) {
		return -EEXIST;
	}
	listener->source = claim->source;
	emstar_list_append(&listener->source->listeners, &listener->link);
	return 0;
}

static bool take_signal(int fd, struct signalfd_siginfo *info)
{
	return read(fd, info, sizeof(*info)) == sizeof(*info);
}

/* If the backlog cannot grow, the signal replaces the newest one, which counts as an overrun. */
static void add_to_backlog(struct listener *listener, const struct signalfd_siginfo *info)
{
	struct queued_signal *queued = listener->backlog_len + 1 < MAX_KEPT ?
					       malloc(sizeof(*queued)) :
					       NULL;
	struct signalfd_siginfo *newest;
	uint32_t missed;

	if (queued) {
		queued->info = *info;
		emstar_list_append(&listener->backlog, &queued->link);
		listener->backlog_len++;
		return;
	}
	newest = listener->backlog_len ? &to_queued(listener->backlog.prev)->info : &listener->info;
	missed = 1 + newest->ssi_overrun;
	*newest = *info;
	newest->ssi_overrun += missed;
}

static void deliver(struct listener *listener, const struct signalfd_siginfo *info)
{
	if (listener->pending && listener->opts.signo >= SIGRTMIN) {
		add_to_backlog(listener, info);
		return;
	}
	listener->info = *info;
	listener->pending = true;
	emstar_notify_raise(listener->notify);
}

static struct signalfd_siginfo take_from_backlog(struct listener *listener)
{
	struct queued_signal *oldest = to_queued(listener->backlog.next);
	struct signalfd_siginfo info = oldest->info;

	emstar_list_remove(&oldest->link);
	listener->backlog_len--;
	free(oldest);
	return info;
}

static void free_backlog(struct listener *listener)
{
	for (struct emstar_list *at = listener->backlog.next, *next; at != &listener->backlog;
	     at = next) {
		next = at->next;
		free(to_queued(at));
	}
}

static int on_readable(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct listener *listener = data;
	struct emstar_list *all = &listener->source->listeners;
	struct signalfd_siginfo info;

	/* If another listener has read a signal in this round, leave the next for a later round. */
	if (listener->pending || !take_signal(fd, &info))
		return EMSTAR_RENEW;
	for (struct emstar_list *link = all->next; link != all; link = link->next)
		deliver(emstar_container_of(link, struct listener, link), &info);
	return EMSTAR_RENEW;
}

static int on_notify(struct emstar_event *notify, void *data)
{
	struct listener *listener = data;
	struct signalfd_siginfo info = listener->info;

	listener->pending = listener->backlog_len;
	if (listener->pending) {
		listener->info = take_from_backlog(listener);
		emstar_notify_raise(notify);
	}
	emstar_apply_verdict(listener->event,
			     listener->opts.handler(listener->event, &info, listener->opts.data));
	return EMSTAR_RENEW;
}

static int signal_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	struct listener *listener = state;
	int err;

	listener->event = event;
	emstar_list_init(&listener->backlog);
	listener->opts = *(const struct emstar_signal_opts *)arg;
	err = emstar_notify_add(loop,
				EMSTAR_OPTS(notify, .event.parent = event, .handler = on_notify,
					    .data = listener),
				&listener->notify);
	if (!err)
		err = join_source(listener, loop);
	if (err)
		return err;
	return emstar_fd_add(loop,
			     EMSTAR_OPTS(fd, .event.parent = event, .fd = listener->source->fd,
					 .events = POLLIN, .handler = on_readable,
					 .data = listener),
			     NULL);
}

static void signal_destroy(struct emstar_event *event, void *state)
{
	struct listener *listener = state;
	struct source *source = listener->source;
	int signo = listener->opts.signo;
	struct signalfd_siginfo info;

	if (!source)
		return;
	free_backlog(listener);
	emstar_list_remove(&listener->link);
	if (!emstar_list_empty(&source->listeners))
		return;
	if (!emstar_loop_is_inherited(emstar_event_get_loop(event))) {
		/* Discard pending signals, which would kill the process once they are unblocked. */
		while (claims[signo].must_unblock && take_signal(source->fd, &info))
			;
		release_claim(signo);
	}
	close(source->fd);
	free(source);
}

static const struct emstar_event_kind signal_kind = {
	.size = sizeof(signal_kind),
	.name = "signal",
	.state_size = sizeof(struct listener),
	.init = signal_init,
	.destroy = signal_destroy,
};

/* The C library refuses numbers that are out of range, and those that it keeps for itself. */
static bool can_block(int signo)
{
	sigset_t set;

	sigemptyset(&set);
	return !sigaddset(&set, signo) && signo != SIGKILL && signo != SIGSTOP;
}

int emstar_signal_add(struct emstar_loop *loop, const struct emstar_signal_opts *given,
		      struct emstar_event **ref)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct emstar_signal_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (!opts.handler || opts.flags || !can_block(opts.signo))
		return -EINVAL;
	pthread_once(&once, register_atfork);
	if (atfork_error)
		return atfork_error;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts.event,
						.kind = &signal_kind, .arg = &opts,
						.data = opts.data),
				    ref);
}
