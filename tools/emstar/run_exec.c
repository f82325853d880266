// SPDX-License-Identifier: MIT
/* What a module's process does before its program: session, user, directory and environment. */

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <paths.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "run_keeper.h"

/* A number that no account has stands for itself, as user and as group. */
static int become_number(uid_t uid)
{
	if (uid == geteuid())
		return 0;
	return setgroups(0, NULL) || setgid(uid) || setuid(uid) ? -1 : 0;
}

static int become_account(const struct passwd *account)
{
	uid_t uid = account->pw_uid;
	gid_t gid = account->pw_gid;

	if (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
	    setenv("LOGNAME", account->pw_name, 1))
		return -1;
	if (uid == geteuid())
		return 0;
	return initgroups(getenv("USER"), gid) || setgid(gid) || setuid(uid) ? -1 : 0;
}

/* Fails with an errno of 0 if there is no such user. */
static int become(const char *user)
{
	unsigned long long number = strtoull(user, NULL, 10);
	bool is_number = !user[strspn(user, "0123456789")] && number < (uid_t)-1;
	const struct passwd *account = is_number ? getpwuid(number) : getpwnam(user);

	errno = 0;
	if (!account && !is_number)
		return -1;
	/* Otherwise a script could not open /dev/stderr. */
	if (fchown(STDOUT_FILENO, account ? account->pw_uid : number, -1))
		return -1;
	return account ? become_account(account) : become_number(number);
}

static int set_number(const char *name, int64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, number);
	return setenv(name, text, 1);
}

static int set_environment(const struct launch *launch)
{
	const struct module *module = launch->module;

	if (setenv("PWD", module->directory, 1) || setenv("EMSTAR_NAME", module->name, 1))
		return -1;
	for (char **each = module->env; *each; each++)
		if (putenv(*each))
			return -1;
	if (setenv("NOTIFY_SOCKET", launch->notify, 1))
		return -1;
	if (!module->watchdog)
		return unsetenv("WATCHDOG_USEC") ?: unsetenv("WATCHDOG_PID");
	return set_number("WATCHDOG_USEC", module->watchdog / 1000) ?:
		       set_number("WATCHDOG_PID", getpid());
}

/* signal() refuses the C library's own two, which posix_spawn() leaves ignored. */
static void reset_signals(void)
{
	static const unsigned long by_default[8];
	sigset_t none;

	for (int signo = 1; signo < NSIG; signo++)
		syscall(SYS_rt_sigaction, signo, by_default, NULL, NSIG / 8);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The kernel gives ENOENT for a missing interpreter or dynamic loader too. */
static void exec_file(const char *path, char **argv, int fd)
{
	execv(path, argv);
	if (errno == ENOENT && !access(path, F_OK))
		keeper_fail(fd, "run the interpreter of %s", path);
}

/* execvp() would hand a program for another machine to the shell. */
static void exec_in_path(char **argv, int fd)
{
	const char *search = getenv("PATH") ?: _PATH_DEFPATH;
	char *rest = strdupa(search);
	int cause = ENOENT;

	for (char *each; (each = strsep(&rest, ":"));) {
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%s/%s", *each ? each : ".", argv[0]) >= PATH_MAX)
			continue;
		exec_file(path, argv, fd);
		if (errno == EACCES)
			cause = EACCES;
		else if (errno != ENOENT && errno != ENOTDIR)
			return;
	}
	errno = cause;
}

void exec_module(const struct launch *launch, int fd)
{
	const struct module *module = launch->module;
	struct keeper_report report = { .news = KEEPER_STARTED, .pid = getpid() };
	const char *program = module->argv[0];
	pid_t keeper = getppid();

	setsid();
	reset_signals();
	if (setrlimit(RLIMIT_NOFILE, &launch->files))
		keeper_fail(fd, "set its limit on fds");
	if (module->user && become(module->user))
		keeper_fail(fd, "become user %s", module->user);
	/* A change of user would clear this. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (chdir(module->directory))
		keeper_fail(fd, "enter %s", module->directory);
	if (set_environment(launch))
		keeper_fail(fd, "set its environment");

	report.uid = getuid();
	if (getppid() != keeper || write(fd, &report, sizeof(report)) < 0)
		_exit(EXIT_FAILURE);
	if (strchr(program, '/'))
		exec_file(program, module->argv, fd);
	else
		exec_in_path(module->argv, fd);
	keeper_fail(fd, "run %s", program);
}
