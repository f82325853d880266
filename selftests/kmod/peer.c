// SPDX-License-Identifier: MIT
/* The other processes of a test. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "helpers.h"

#define IDLER_STACK (64 << 10)

static void __attribute__((noreturn)) obey(int orders, int results)
{
	struct step step;

	must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	while (read(orders, &step, sizeof(step)) == sizeof(step)) {
		step.result = step.run(&step);
		must(write(results, &step, sizeof(step)));
	}
	_exit(0);
}

static void start_peer(struct peer *peer, bool keep_fds)
{
	int orders[2], results[2];

	must(pipe(orders));
	must(pipe(results));
	peer->pid = must(fork());
	if (!peer->pid) {
		must(dup2(orders[0], STDIN_FILENO));
		must(dup2(results[1], STDOUT_FILENO));
		close(orders[1]);
		if (!keep_fds)
			must(close_range(STDERR_FILENO + 1, ~0U, 0));
		obey(STDIN_FILENO, STDOUT_FILENO);
	}
	close(orders[0]);
	close(results[1]);
	peer->orders = orders[1];
	peer->results = results[0];

	/* Until it has taken a step, it may still hold the test's fds. */
	must(peer_do(peer, do_rename, .text = "peer"));
}

void peer_fork(struct peer *peer)
{
	start_peer(peer, false);
}

void peer_fork_heir(struct peer *peer)
{
	start_peer(peer, true);
}

static long do_outlive_parent(struct step *step)
{
	return sys(prctl(PR_SET_PDEATHSIG, 0));
}

static long do_fork(struct step *step)
{
	struct peer child;

	peer_fork_heir(&child);
	step->fd = child.orders;
	step->arg = child.results;
	return child.pid;
}

void peer_fork_child(struct peer *parent, struct peer *child)
{
	int orders, results;

	child->pid = peer_do(parent, do_fork);
	orders = parent->last.fd;
	results = parent->last.arg;
	child->orders = peer_take_fd(parent, orders);
	child->results = peer_take_fd(parent, results);
	must(peer_close(parent, orders));
	must(peer_close(parent, results));
	must(peer_do(child, do_outlive_parent));
}

void peer_send(struct peer *peer, const struct step *step)
{
	must(write(peer->orders, step, sizeof(*step)));
}

long peer_finish(struct peer *peer)
{
	if (read(peer->results, &peer->last, sizeof(peer->last)) != sizeof(peer->last)) {
		fprintf(stderr, "# the peer %d has died\n", peer->pid);
		abort();
	}
	return peer->last.result;
}

/*
 * The kernel names a process's system call only while it is off the CPU. A peer that waits for its
 * next step, or for a lock in open(), has not got to where the test wants it.
 */
static bool sleeps_in_step(pid_t pid)
{
	const char *text = read_file("/proc/%d/syscall", pid);
	char *rest;
	long call = strtol(text, &rest, 10);

	if (rest == text || call < 0 || call == SYS_openat)
		return false;
	return call != SYS_read || strtoul(rest, NULL, 16) != STDIN_FILENO;
}

bool peer_blocks(struct peer *peer)
{
	wait_until(sleeps_in_step(peer->pid) || ready(peer->results, POLLIN));
	return !ready(peer->results, POLLIN);
}

void peer_stop(struct peer *peer)
{
	must(kill(peer->pid, SIGSTOP));
	must(waitpid(peer->pid, NULL, WUNTRACED));
}

void kill_and_reap(pid_t pid)
{
	must(kill(pid, SIGKILL));
	must(waitpid(pid, NULL, 0));
}

void peer_kill(struct peer *peer)
{
	kill_and_reap(peer->pid);
	close(peer->orders);
	close(peer->results);
}

void peer_kill_child(struct peer *child)
{
	int process = must(syscall(SYS_pidfd_open, child->pid, 0));

	must(kill(child->pid, SIGKILL));
	wait_until(ready(process, POLLIN));
	close(process);
	close(child->orders);
	close(child->results);
}

int peer_take_fd(struct peer *peer, int fd)
{
	int process = must(syscall(SYS_pidfd_open, peer->pid, 0));
	int copy = must(syscall(SYS_pidfd_getfd, process, fd, 0));

	close(process);
	return copy;
}

static long do_on_path(struct peer *peer, long (*run)(struct step *), const char *path, long arg)
{
	struct step step = { run, .arg = arg };

	snprintf(step.text, sizeof(step.text), "%s", path);
	peer_send(peer, &step);
	return peer_finish(peer);
}

static long do_open(struct step *step)
{
	return sys(open(step->text, step->arg));
}

int peer_open(struct peer *peer, const char *path, int flags)
{
	return do_on_path(peer, do_open, path, flags);
}

static long do_close(struct step *step)
{
	return sys(close(step->fd));
}

int peer_close(struct peer *peer, int fd)
{
	return peer_do(peer, do_close, fd);
}

static long do_create_status(struct step *step)
{
	return create_status(step->text, step->arg, "first");
}

int peer_create_status(struct peer *peer, const char *path, unsigned int flags)
{
	return do_on_path(peer, do_create_status, path, flags);
}

static long do_create_request(struct step *step)
{
	return create_request(step->text);
}

int peer_create_request(struct peer *peer, const char *path)
{
	return do_on_path(peer, do_create_request, path, 0);
}

static long do_create_waiting(struct step *step)
{
	return create_waiting(step->text);
}

int peer_create_waiting(struct peer *peer, const char *path)
{
	return do_on_path(peer, do_create_waiting, path, 0);
}

static long do_take_name(struct step *step)
{
	return take_name(step->text);
}

int peer_take_name(struct peer *peer, const char *text)
{
	return do_on_path(peer, do_take_name, text, 0);
}

static long do_cycle_text(struct step *step)
{
	return snprintf(step->text, sizeof(step->text), "%s", cycle_text(step->text, step->arg));
}

const char *peer_cycle_text(struct peer *peer, const char *name, unsigned int flags)
{
	do_on_path(peer, do_cycle_text, name, flags);
	return peer->last.text;
}

static long do_act_as(struct step *step)
{
	act_as(step->arg, step->label);
	/* A change of ids clears it. */
	return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void peer_act_as(struct peer *peer, uid_t uid, gid_t gid)
{
	must(peer_do(peer, do_act_as, .arg = uid, .label = gid));
}

static long do_unshare(struct step *step)
{
	return sys(unshare(step->arg));
}

static void write_map(pid_t pid, const char *name, const char *map)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = must(open(path, O_WRONLY));
	must(write_text(fd, map));
	close(fd);
}

void peer_unshare_users(struct peer *peer, const char *map)
{
	must(peer_do(peer, do_unshare, .arg = CLONE_NEWUSER));
	write_map(peer->pid, "uid_map", map);
	write_map(peer->pid, "gid_map", map);
}

long do_write(struct step *step)
{
	return write_text(step->fd, step->text);
}

long do_call(struct step *step)
{
	return call_text(step->fd, step->text);
}

long do_read(struct step *step)
{
	memset(step->text, 0, sizeof(step->text));
	return sys(read(step->fd, step->text, sizeof(step->text) - 1));
}

long do_fsync(struct step *step)
{
	return sys(fsync(step->fd));
}

long do_poll(struct step *step)
{
	struct pollfd entry = { .fd = step->fd, .events = step->arg };

	must(poll(&entry, 1, -1));
	return entry.revents;
}

long do_ioctl(struct step *step)
{
	return sys(ioctl(step->fd, step->arg, 0));
}

long do_publish(struct step *step)
{
	return publish(step->fd, step->text);
}

long do_receive(struct step *step)
{
	return receive(step->fd, step->arg, &step->message);
}

long do_reply(struct step *step)
{
	return reply(step->fd, step->label, step->arg, step->text);
}

long do_answer(struct step *step)
{
	must(receive(step->fd, 0, &step->message));
	return reply(step->fd, step->message.head.label, step->arg, step->text);
}

long do_rename(struct step *step)
{
	return sys(prctl(PR_SET_NAME, step->text));
}

struct idler {
	int (*setup)(int arg);
	int arg;
	int result;
	int done[2];
};

static int idle(void *data)
{
	struct idler *idler = data;

	must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	idler->result = idler->setup(idler->arg);
	must(write(idler->done[1], "", 1));
	return pause();
}

pid_t start_idler(int (*setup)(int arg), int arg)
{
	static struct idler idler;
	char *stack = mmap(NULL, IDLER_STACK, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	pid_t pid;
	char byte;

	must(stack == MAP_FAILED ? -1 : 0);
	if (!idler.setup)
		must(pipe(idler.done));
	idler.setup = setup;
	idler.arg = arg;

	pid = must(clone(idle, stack + IDLER_STACK, CLONE_VM | SIGCHLD, &idler));
	must(read(idler.done[0], &byte, 1));
	must(idler.result);
	return pid;
}
