// SPDX-License-Identifier: MIT
/*
 * Reports which handler was running when the watchdog expired. `emstar run` and systemd both end
 * such a module with SIGABRT. The loop is stuck then, so this uses an asynchronous signal handler
 * and not a signal event.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "loop/core.h"
#include "module/module.h"

static struct emstar_loop *_Atomic watched;

/* Writes straight to standard error, because the log's lock or its sink may be what is stuck. */
static void report(const struct emstar_event *event)
{
	const char *texts[] = {
		program_invocation_short_name,
		": critical: aborted ",
		event ? "in the handler of " : "outside the loop's handlers",
		event ? emstar_event_get_name(event) : "",
		"\n",
	};
	struct iovec pieces[5];

	for (int i = 0; i < 5; i++)
		pieces[i] = (struct iovec){ (void *)texts[i], strlen(texts[i]) };
	(void)!writev(STDERR_FILENO, pieces, 5);
}

/* The raised signal arrives as this returns, so a core dump shows the interrupted code. */
static void on_abort(int signo, siginfo_t *info, void *context)
{
	struct emstar_loop *loop = atomic_load(&watched);

	/* abort() in another thread has nothing to do with the loop's handler. */
	if (loop && !emstar_loop_forked(loop) && info->si_pid != getpid())
		report(loop->serving);
	raise(signo);
}

void emstar_abort_report_start(struct emstar_loop *loop)
{
	struct sigaction action = { .sa_sigaction = on_abort,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND };
	struct sigaction before;

	if (sigaction(SIGABRT, NULL, &before) || before.sa_handler != SIG_DFL)
		return;
	atomic_store(&watched, loop);
	sigaction(SIGABRT, &action, NULL);
}

void emstar_abort_report_stop(void)
{
	struct sigaction now;

	if (atomic_exchange(&watched, NULL) && !sigaction(SIGABRT, NULL, &now) &&
	    now.sa_sigaction == on_abort)
		signal(SIGABRT, SIG_DFL);
}
