// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The host's signals, on their way to the command. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"
#include "host.h"

#define SAMPLE_SIGNAL (SIGRTMIN + 2)

static int signal_pipe[2];
static pid_t kernel_pid;

static bool asks_to_end(int number)
{
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static void put(int number, enum sim_target target)
{
	struct sim_signal entry = { number, target };

	if (asks_to_end(number))
		sim_note_ending_signal();
	sim_host_write(signal_pipe[1], &entry, sizeof(entry));
}

void sim_host_raise_interrupt(void)
{
	put(0, SIM_TO_NOBODY);
}

/*
 * A signal for our whole group comes twice: directly, and then from `emstar sim`. The order is
 * certain, because the host signals the newest member of a group first, and delivers real-time
 * signals last. `emstar sim` does not forward what the terminal sends, except a hangup.
 */
static void route(int number, const siginfo_t *info)
{
	static bool will_be_forwarded[NSIG];

	if (number == SIM_FORWARD_SIGNAL) {
		number = (unsigned int)info->si_value.sival_int % NSIG;
		if (!will_be_forwarded[number])
			put(number, SIM_TO_COMMAND);
		will_be_forwarded[number] = false;
		return;
	}
	if (info->si_code != SI_KERNEL || number == SIGHUP)
		will_be_forwarded[number] = getpgrp() != kernel_pid;
	put(number, info->si_code == SI_KERNEL ? SIM_TO_FOREGROUND : SIM_TO_GROUP);
}

static void handle(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	/* A new child shares our handlers and our group for a moment. */
	if (getpid() != kernel_pid)
		return;
	if (number == SAMPLE_SIGNAL)
		sim_sample();
	else
		route(number, info);
	errno = saved_errno;
}

static void install_handler(int number)
{
	struct sigaction action = {
		.sa_sigaction = handle,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | (asks_to_end(number) ? 0 : SA_RESTART),
	};
	sigset_t set;

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

int sim_host_catch_signals(void)
{
	if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK))
		return -errno;
	kernel_pid = getpid();
	for (const int *number = SIM_FORWARDED_SIGNALS; *number; number++)
		install_handler(*number);
	for (const int *number = SIM_OTHER_SIGNALS; *number; number++)
		install_handler(*number);
	return signal_pipe[0];
}

int sim_host_start_sampling(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SAMPLE_SIGNAL };
	struct timespec period = { .tv_nsec = 1000000000 / SIM_SAMPLES_PER_SECOND };
	timer_t timer;

	install_handler(SAMPLE_SIGNAL);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL))
		return -errno;
	return 0;
}
