// SPDX-License-Identifier: MIT
/*
 * The SIGSEGV handler that names a task whose stack has overflowed. The guard that causes the fault
 * is in stack.c.
 */
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "task/core.h"

#define SIGNAL_STACK_SIZE (64 * 1024)

static struct sigaction old_action;

static void report(const struct emstar_task *task)
{
	const char *texts[] = {
		"emstar: the stack of task ",
		atomic_load(&task->spec->function->name) ?: "(unnamed)",
		" has overflowed: raise the board's stack_size\n",
	};
	struct iovec pieces[3];

	for (int i = 0; i < 3; i++)
		pieces[i] = (struct iovec){ (void *)texts[i], strlen(texts[i]) };
	(void)!writev(STDERR_FILENO, pieces, 3);
}

static void on_fault(int signo, siginfo_t *info, void *context)
{
	struct emstar_task *task = emstar_this_executor ? emstar_this_executor->current : NULL;
	bool is_fault = info->si_code > 0;

	if (task && is_fault &&
	    (uintptr_t)task->stack->base - (uintptr_t)info->si_addr - 1 < EMSTAR_GUARD_SIZE)
		report(task);

	if (old_action.sa_handler == SIG_DFL || old_action.sa_handler == SIG_IGN) {
		/* A real fault recurs on return; a signal that was sent must be raised again. */
		sigaction(signo, &old_action, NULL);
		if (!is_fault)
			raise(signo);
	} else if (old_action.sa_flags & SA_SIGINFO) {
		old_action.sa_sigaction(signo, info, context);
	} else {
		old_action.sa_handler(signo);
	}
}

static void install(void)
{
	struct sigaction action = { .sa_sigaction = on_fault };

	sigaction(SIGSEGV, NULL, &old_action);
	action.sa_mask = old_action.sa_mask;
	action.sa_flags = SA_SIGINFO | SA_ONSTACK |
			  (old_action.sa_flags & (SA_RESETHAND | SA_NODEFER));
	sigaction(SIGSEGV, &action, NULL);
}

void emstar_overflow_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install);
}

/* Run an executor with a signal stack, since the handler cannot run on the stack that is full. */
void emstar_overflow_run(struct emstar_executor *executor)
{
	char memory[SIGNAL_STACK_SIZE];
	stack_t own = { .ss_sp = memory, .ss_size = sizeof(memory) }, old;

	sigaltstack(&own, &old);
	emstar_executor_run(executor);
	sigaltstack(&old, NULL);
}
