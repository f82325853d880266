// SPDX-License-Identifier: MIT
/*
 * libmosquitto 2.0.11 and OpenSSL write to the socket without MSG_NOSIGNAL. So SIGPIPE is blocked
 * in this thread while they may write, and one that they raised is discarded.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "mqtt/sigpipe.h"

static sigset_t only_sigpipe(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	return set;
}

static bool is_pending(void)
{
	sigset_t pending;

	return !sigpending(&pending) && sigismember(&pending, SIGPIPE);
}

struct emstar_sigpipe_guard emstar_sigpipe_block(void)
{
	sigset_t set = only_sigpipe(), old;
	bool was_blocked;

	pthread_sigmask(SIG_BLOCK, &set, &old);
	was_blocked = sigismember(&old, SIGPIPE);
	return (struct emstar_sigpipe_guard){ was_blocked, was_blocked && is_pending() };
}

static void unblock(struct emstar_sigpipe_guard guard)
{
	sigset_t set = only_sigpipe();

	if (!guard.was_blocked)
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* A failed write's signal seems to come from this process. Another sender's is put back. */
void emstar_sigpipe_discard(struct emstar_sigpipe_guard guard)
{
	sigset_t set = only_sigpipe();
	int saved = errno;
	siginfo_t info;

	if (!guard.was_pending && sigtimedwait(&set, &info, &(struct timespec){}) == SIGPIPE &&
	    info.si_pid != getpid())
		kill(getpid(), SIGPIPE);
	unblock(guard);
	errno = saved;
}

/*
 * mosquitto_new() of 2.0.11 makes the process ignore SIGPIPE, which also discards a pending one.
 * The lock keeps another loop from saving that state as if it were the program's.
 */
struct mosquitto *emstar_sigpipe_new_client(const char *id, void *data)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct emstar_sigpipe_guard guard = emstar_sigpipe_block();
	struct mosquitto *client;
	struct sigaction action;

	pthread_mutex_lock(&lock);
	sigaction(SIGPIPE, NULL, &action);
	client = mosquitto_new(id, true, data);
	sigaction(SIGPIPE, &action, NULL);
	pthread_mutex_unlock(&lock);
	if (guard.was_pending && !is_pending())
		raise(SIGPIPE);
	unblock(guard);
	return client;
}

/* Closing a TLS session writes to the socket. */
void emstar_sigpipe_destroy_client(struct mosquitto *client)
{
	struct emstar_sigpipe_guard guard;

	if (!client)
		return;
	guard = emstar_sigpipe_block();
	mosquitto_destroy(client);
	emstar_sigpipe_discard(guard);
}
