// SPDX-License-Identifier: MIT
/* The kernel's process: starting it, passing signals to it, and ending as the command did. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "cli/text.h"
#include "exec.h"
#include "launch.h"

/* With a seed the command starts at 2030-01-01 00:00:00 UTC, one second after the kernel. */
#define SEEDED_BOOT_TIME "1893455999000000000"

/* How long a kernel may take to pass on a signal */
#define HANG_SECONDS 10

#define TICKS_PER_SECOND 5

/**
 * struct run - a simulation that has been started
 * @pid: the kernel's
 * @log: has what the kernel prints
 * @reports: carries &struct sim_report, and ends with the kernel
 * @signals: a signalfd
 * @terminal: the controlling terminal, or -1
 * @modes: those that it had
 * @unanswered_ticks: since a signal came that the kernel has yet to pass on, or else -1
 * @outcome: the last report that decides how to end, if @has_outcome
 */
struct run {
	pid_t pid;
	int log;
	int reports;
	int signals;
	int terminal;
	struct termios modes;
	int unanswered_ticks;
	bool has_outcome;
	struct sim_report outcome;
};

static void add_signals(sigset_t *set, const int *numbers)
{
	for (; *numbers; numbers++)
		sigaddset(set, *numbers);
}

static sigset_t forwarded_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	add_signals(&set, SIM_FORWARDED_SIGNALS);
	return set;
}

/*
 * The kernel has no console, and so prints its whole log when it panics. It does that on any sign
 * of a fault; taint 0x20 is a bad page. Its init is named through an fd, as a path may have spaces.
 */
static char **kernel_arguments(const struct machine *machine, const struct plan *plan, int reports)
{
	char *init = format_text("%s/init", machine->folder);
	int init_fd = open(init, O_RDONLY), plan_fd = plan_write(plan);
	char **argv = new_array(32, sizeof(*argv)), **arg = argv;
	char *fixed = must(strdup("seccomp=auto con=null console=null quiet norandmaps lpj=1000000 "
				  "rootfstype=hostfs rw noreboot "
				  "oops=panic panic_on_warn=1 panic_on_taint=0x20"));

	if (init_fd < 0 || plan_fd < 0)
		sim_fail("cannot prepare %s: %m", init);
	*arg++ = format_text("%s/linux", machine->folder);
	while (fixed)
		*arg++ = strsep(&fixed, " ");
	*arg++ = format_text("mem=%" PRIu64, machine->memory);
	*arg++ = format_text("init=/proc/self/fd/%d", init_fd);
	*arg++ = format_text("sim.report_fd=%d", reports);
	*arg++ = format_text("sim.terminal_fd=%d", plan->settings.terminal_fd);
	if (machine->has_virtual_time)
		*arg++ = "time-travel=inf-cpu";
	if (plan->settings.is_seeded) {
		*arg++ = "time-travel-start=" SEEDED_BOOT_TIME;
		*arg++ = format_text("sim.seed=%" PRIu64, machine->seed);
	}
	*arg++ = format_text("PLAN_FD=%d", plan_fd);
	*arg++ = format_text("REPORT_FD=%d", reports);
	free(init);
	return argv;
}

static rlim_t raise_limit(int resource)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	return limit.rlim_max;
}

/* It needs an fd for each of the guest's processes and open files, and its memory is a file. */
static void set_limits(const struct machine *machine)
{
	raise_limit(RLIMIT_NOFILE);
	if (raise_limit(RLIMIT_FSIZE) < machine->memory ||
	    raise_limit(RLIMIT_AS) <= machine->memory)
		sim_fail("'ulimit -f' or 'ulimit -v' is below the simulator's memory; raise it, or "
			 "lower --memory");
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

static noreturn void exec_kernel(char **argv, int log, pid_t parent)
{
	sigset_t blocked = forwarded_signals();

	add_signals(&blocked, SIM_OTHER_SIGNALS);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(log, fd);
	/* It finds the top of its memory from the address of a variable. */
	execve(argv[0], argv, (char *[]){ "LC_ALL=C", NULL });
	_exit(fail("cannot run %s: %m", argv[0]));
}

/* So that a pipe ends when the command closes it. Standard error is kept for our messages. */
static void close_inherited(const struct settings *settings)
{
	for (int i = 0; i < settings->fd_count; i++) {
		const struct inherited_fd *fd = &settings->fds[i];

		if (fd->host_fd >= 0 && fd->host_fd != fd->number)
			close(fd->host_fd);
		if (fd->number != STDERR_FILENO)
			close(fd->number);
	}
}

static void start(struct run *run, const struct machine *machine, const struct plan *plan)
{
	sigset_t forwarded = forwarded_signals();
	pid_t parent = getpid();
	int reports[2];
	char **argv;

	set_limits(machine);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &forwarded, NULL);
	run->signals = signalfd(-1, &forwarded, SFD_CLOEXEC);
	run->log = memfd_create("log", MFD_CLOEXEC);
	if (run->signals < 0 || run->log < 0 || pipe(reports))
		sim_fail("cannot start the simulator: %m");
	argv = kernel_arguments(machine, plan, reports[1]);
	run->pid = fork();
	if (run->pid < 0)
		sim_fail("cannot start the simulator: %m");
	if (!run->pid)
		exec_kernel(argv, run->log, parent);
	run->reports = reports[0];
	close(reports[1]);
	close_inherited(&plan->settings);
}

/* What the terminal sends to our group reaches the kernel by itself. A hangup may come to us alone. */
static void forward_signal(struct run *run)
{
	struct signalfd_siginfo info;

	if (read(run->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP)
		sigqueue(run->pid, SIM_FORWARD_SIGNAL, (union sigval){ (int)info.ssi_signo });
	if (run->unanswered_ticks < 0)
		run->unanswered_ticks = 0;
}

/* Takes the default action of a signal, whatever we do with it otherwise. */
static void raise_by_default(int number)
{
	sigset_t set, before;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void suspend(const struct run *run)
{
	kill(run->pid, SIGSTOP);
	raise_by_default(SIGTSTP);
	kill(run->pid, SIGCONT);
}

/* Returns false when the kernel has ended. */
static bool take_report(struct run *run)
{
	struct sim_report report;

	if (read(run->reports, &report, sizeof(report)) != sizeof(report))
		return false;
	switch (report.type) {
	case SIM_COMMAND_ENDED:
	case SIM_SETUP_FAILED:
		run->outcome = report;
		run->has_outcome = true;
		break;
	case SIM_COMMAND_STOPPED:
		suspend(run);
		break;
	case SIM_SIGNAL_PASSED_ON:
		run->unanswered_ticks = -1;
		break;
	case SIM_STALLED_BY_SPINNING:
		say("the virtual clock has stood still for %d s, because %s keeps running; it moves "
		    "only when every process waits",
		    SIM_STALL_SECONDS, format_process(report.comm, report.value).text);
		break;
	case SIM_STALLED_BY_INPUT:
		say("the virtual clock has stood still for %d s, because %s waits for input; with "
		    "--seed, give it all of its input, or </dev/null",
		    SIM_STALL_SECONDS, format_process(report.comm, report.value).text);
		break;
	}
	return true;
}

/* Ticks are counted one by one, so that those in which we were stopped do not count. */
static void follow(struct run *run)
{
	struct pollfd fds[] = { { run->signals, POLLIN }, { run->reports, POLLIN } };

	do {
		move_to_our_cpu(run->pid);
		if (!poll(fds, 2, 1000 / TICKS_PER_SECOND) && run->unanswered_ticks >= 0 &&
		    ++run->unanswered_ticks == HANG_SECONDS * TICKS_PER_SECOND) {
			say("the simulator's kernel has not answered for %d s", HANG_SECONDS);
			kill(run->pid, SIGKILL);
		}
		if (fds[0].revents)
			forward_signal(run);
	} while (!fds[1].revents || take_report(run));
}

/* A shell in the guest may have had the kernel take the terminal. */
static void restore_terminal(const struct run *run, bool with_modes)
{
	if (run->terminal < 0)
		return;
	signal(SIGTTOU, SIG_IGN);
	if (tcgetpgrp(run->terminal) == run->pid)
		tcsetpgrp(run->terminal, getpgrp());
	if (with_modes && tcgetpgrp(run->terminal) == getpgrp())
		tcsetattr(run->terminal, TCSANOW, &run->modes);
}

/* A line of the log may begin with its level and its time. */
static const char *text_of(const char *line)
{
	const char *end = strstr(line, "] ");

	return end ? end + 2 : line;
}

static bool tells_of_fault(const char *text)
{
	return !strncmp(text, "WARNING:", 8) || !strncmp(text, "BUG:", 4) ||
	       !strncmp(text, "Kernel panic", 12);
}

static int show_failure(const struct run *run, int status)
{
	FILE *log = lseek(run->log, 0, SEEK_SET) ? NULL : fdopen(run->log, "r");
	char *line = NULL, *cause = NULL;
	size_t size;

	while (log && getline(&line, &size, log) > 0) {
		fputs(line, stderr);
		if (!cause && tells_of_fault(text_of(line)))
			cause = must(strndup(text_of(line), strcspn(text_of(line), "\n")));
	}
	if (!cause && WIFSIGNALED(status))
		cause = must(strdup(strsignal(WTERMSIG(status))));
	say("the simulator's kernel failed: %s", cause ?: "it ended before the command did");
	free(cause);
	free(line);
	return EXIT_SIM_FAILED;
}

int launch(const struct machine *machine, const struct plan *plan)
{
	struct run run = { .terminal = plan->settings.terminal_fd, .unanswered_ticks = -1 };
	int status;

	if (run.terminal >= 0)
		tcgetattr(run.terminal, &run.modes);
	start(&run, machine, plan);
	follow(&run);
	waitpid(run.pid, &status, 0);
	restore_terminal(&run, status || !run.has_outcome);
	if (status || !run.has_outcome)
		return show_failure(&run, status);
	if (run.outcome.type == SIM_SETUP_FAILED)
		return EXIT_SIM_FAILED;
	if (WIFSIGNALED(run.outcome.value))
		raise_by_default(WTERMSIG(run.outcome.value));
	return WIFEXITED(run.outcome.value) ? WEXITSTATUS(run.outcome.value) :
					      128 + WTERMSIG(run.outcome.value);
}
