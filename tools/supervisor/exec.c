// SPDX-License-Identifier: MIT
/* Sets up a module's process (session, user, directory, environment) and executes its program. */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <paths.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fd_passing.h"
#include "keeper.h"

#define LISTEN_FDS_START 3

static bool has_variable(const struct module *module, const char *start)
{
	for (char **each = module->env; *each; each++)
		if (!strncmp(*each, start, strlen(start)))
			return true;
	return false;
}

/* A number that belongs to no account is used as both the uid and the gid. */
static int take_groups(const struct passwd *account, uid_t uid)
{
	gid_t gid = account ? account->pw_gid : uid;

	return (account ? initgroups(getenv("USER"), gid) : setgroups(0, NULL)) ?: setgid(gid);
}

/*
 * Does all that a change of user takes except setuid(), and stores the user in *@uid. Fails with an
 * errno of 0 if there is no such user.
 */
static int prepare_user(const struct launch *launch, const char *user, uid_t *uid)
{
	unsigned long long number = strtoull(user, NULL, 10);
	bool is_number = !user[strspn(user, "0123456789")] && number < (uid_t)-1;
	const struct passwd *account = is_number ? getpwuid(number) : getpwnam(user);

	errno = 0;
	if (!account && !is_number)
		return -1;
	*uid = account ? account->pw_uid : number;
	/* The user must own the output, or a script could not open /dev/stderr. */
	if (fchown(STDOUT_FILENO, *uid, -1))
		return -1;
	if (account && (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
			setenv("LOGNAME", account->pw_name, 1)))
		return -1;
	if (*uid == geteuid())
		return 0;
	if (take_groups(account, *uid))
		return -1;
	if (has_variable(launch->module, "STATE_DIRECTORY="))
		return 0;
	return state_give_to_user(&launch->state, *uid);
}

/* The resources are set while the process still has the supervisor's privileges. */
static void set_user_and_resources(const struct launch *launch, int fd)
{
	const struct module *module = launch->module;
	uid_t uid = geteuid();

	if (module->user && prepare_user(launch, module->user, &uid))
		keeper_fail(fd, "become user %s", module->user);
	resources_apply(module, fd);
	if (uid != geteuid() && setuid(uid))
		keeper_fail(fd, "become user %s", module->user);
	/* The supervisor has this for the key "groups". With it, a module could join any group. */
	if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, (long)CAP_SETGID, 0L, 0L) > 0 &&
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, (long)CAP_SETGID, 0L, 0L))
		keeper_fail(fd, "give up CAP_SETGID");
}

/* No one looks at this terminal or types on it, so ask programs not to use colours or a pager. */
static int describe_terminal(void)
{
	if (!isatty(STDOUT_FILENO))
		return 0;
	return setenv("TERM", "dumb", 1) ?: setenv("NO_COLOR", "1", 1) ?: setenv("PAGER", "cat", 1);
}

static int set_number(const char *name, int64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, number);
	return setenv(name, text, 1);
}

/* The protocol has 0 for no limit. */
static int set_time_limit(const char *name, int64_t ns, int divisor)
{
	return set_number(name, ns == EMSTAR_FOREVER ? 0 : ns / 1000 / divisor);
}

static int describe_store(const struct launch *launch)
{
	const struct module *module = launch->module;

	if (unsetenv("LISTEN_FDS") || unsetenv("LISTEN_PID") || unsetenv("LISTEN_PIDFDID") ||
	    unsetenv("LISTEN_FDNAMES") ||
	    set_number("FDSTORE", module->keep_devices ? STORE_MAX : 0))
		return -1;
	if (!module->keep_devices)
		return unsetenv("EMSTAR_KEEP_USEC") ?: unsetenv("EMSTAR_DRAIN_USEC");
	/* This tells the module from its children, even while the store is empty. */
	if (set_number("SYSTEMD_EXEC_PID", getpid()) ||
	    set_time_limit("EMSTAR_KEEP_USEC", module->start_timeout, 1) ||
	    set_time_limit("EMSTAR_DRAIN_USEC", module->stop_timeout, 2))
		return -1;
	if (!launch->stored_count)
		return 0;
	return set_number("LISTEN_FDS", launch->stored_count) ||
	       set_number("LISTEN_PID", getpid()) ||
	       setenv("LISTEN_FDNAMES", launch->stored_names, 1);
}

static int set_environment(const struct launch *launch)
{
	const struct module *module = launch->module;

	if (setenv("PWD", module->directory, 1) || setenv("EMSTAR_NAME", module->name, 1) ||
	    describe_terminal())
		return -1;
	for (char **each = module->env; *each; each++)
		if (putenv(*each))
			return -1;
	if (setenv("NOTIFY_SOCKET", launch->notify, 1) || describe_store(launch))
		return -1;
	if (!module->watchdog)
		return unsetenv("WATCHDOG_USEC") ?: unsetenv("WATCHDOG_PID");
	return set_number("WATCHDOG_USEC", module->watchdog / 1000) ?:
		       set_number("WATCHDOG_PID", getpid());
}

/*
 * This makes the system call itself, because signal() refuses the two signals that the C library
 * reserves, and posix_spawn() leaves those ignored.
 */
static void reset_signals(void)
{
	static const unsigned long by_default[8];
	sigset_t none;

	for (int signo = 1; signo < NSIG; signo++)
		syscall(SYS_rt_sigaction, signo, by_default, NULL, NSIG / 8);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns the first $NAME, ${NAME} or ~ in a path or a list of paths; or NULL. */
static const char *find_unexpanded(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '$' || (*at == '~' && (at == path || at[-1] == '/' || at[-1] == ':')))
			return at;
	return NULL;
}

static int component_len(const char *at)
{
	return (int)strcspn(at, "/:");
}

static noreturn void fail_on_path(int fd, const char *action, const char *path)
{
	const char *word = errno == ENOENT ? find_unexpanded(path) : NULL;

	if (!word)
		keeper_fail(fd, "%s %s", action, path);
	keeper_fail_with(fd, "cannot %s %.500s: %s; %.*s is not expanded, so write the whole path",
			 action, path, strerror(ENOENT), component_len(word), word);
}

static noreturn void fail_on_search(int fd, const char *program, const char *search)
{
	const char *word = find_unexpanded(search);

	keeper_fail_with(fd,
			 "cannot run %.255s: it is not in PATH=%.400s; %.*s is not expanded, so "
			 "write every directory, as in PATH=/opt/bin:/usr/local/bin:/usr/bin:/bin",
			 program, search, component_len(word), word);
}

/* The kernel gives ENOENT for a missing interpreter or dynamic loader too. */
static void exec_file(const char *path, char **argv, int fd)
{
	execv(path, argv);
	if (errno == ENOENT && !access(path, F_OK))
		keeper_fail(fd, "run the interpreter of %s", path);
}

/* execvp() is not used, as it would run a binary for another architecture as a shell script. */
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
	if (cause == ENOENT && find_unexpanded(search))
		fail_on_search(fd, argv[0], search);
}

/* Gives the stored fds the numbers from 3 on. Returns the new number of @fd, the reports' pipe. */
static int receive_stored_fds(int count, int fd)
{
	int end = LISTEN_FDS_START + count, fds[MESSAGE_FDS_MAX], got;
	int socket = fcntl(STORED_FD, F_DUPFD_CLOEXEC, end);
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, end);

	if (socket < 0 || moved < 0)
		keeper_fail(fd, "make room for its stored fds");
	close(STORED_FD);
	for (int each = LISTEN_FDS_START; each < end; each++)
		close(each);
	for (; count > 0; count -= got) {
		got = fds_receive(socket, fds);
		if (got <= 0)
			keeper_fail(moved, "receive its stored fds");
	}
	return moved;
}

void exec_module(const struct launch *launch, int fd)
{
	const struct module *module = launch->module;
	struct keeper_report report = { .type = KEEPER_STARTED, .pid = getpid() };
	const char *program = module->argv[0];
	pid_t keeper = getppid();

	setsid();
	reset_signals();
	if (launch->stored_count)
		fd = receive_stored_fds(launch->stored_count, fd);
	if (setrlimit(RLIMIT_NOFILE, &launch->files))
		keeper_fail(fd, "set its limit on fds");
	if (setenv("STATE_DIRECTORY", launch->state.directory, 1))
		keeper_fail(fd, "set its environment");
	set_user_and_resources(launch, fd);
	/* This comes after the change of user, which would clear it. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (chdir(module->directory))
		fail_on_path(fd, "enter", module->directory);
	if (set_environment(launch))
		keeper_fail(fd, "set its environment");

	report.uid = getuid();
	if (getppid() != keeper || write(fd, &report, sizeof(report)) < 0)
		_exit(EXIT_FAILURE);
	if (strchr(program, '/'))
		exec_file(program, module->argv, fd);
	else
		exec_in_path(module->argv, fd);
	fail_on_path(fd, "run", program);
}
