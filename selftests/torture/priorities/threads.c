// SPDX-License-Identifier: MIT
/* The threads that take the steps, and what the scheduler says of them. */
#include <pthread.h>
#include <sys/syscall.h>

#include "priorities.h"

/* The thread's own ends of its two pipes */
struct ends {
	int orders, results;
};

static void *take_steps(void *data)
{
	struct ends *ends = data;
	struct step step = { .result = gettid() };

	while (must(write(ends->results, &step, sizeof(step))) &&
	       must(read(ends->orders, &step, sizeof(step))))
		step.result = step.run(&step);
	close(ends->orders);
	close(ends->results);
	free(ends);
	return NULL;
}

static long do_start_thread(struct step *step)
{
	struct ends *ends = malloc(sizeof(*ends));
	int orders[2], results[2];
	pthread_t thread;

	check(ends, "there is no memory");
	must(pipe(orders));
	must(pipe(results));
	*ends = (struct ends){ orders[0], results[1] };
	must(-pthread_create(&thread, NULL, take_steps, ends));
	step->fd = orders[1];
	step->arg = results[0];
	return -pthread_detach(thread);
}

static int move_fd(struct peer *peer, int fd)
{
	int copy = peer_take_fd(peer, fd);

	must(peer_close(peer, fd));
	return copy;
}

/* It gets the main thread's own scheduling, and must not get a priority that was lent to that. */
void thread_start(struct thread *thread)
{
	struct thread *first = thread->process->threads;
	struct step started;

	must(peer_do(&first->peer, do_start_thread));
	started = first->peer.last;
	*thread = (struct thread){ .process = first->process, .own = first->own };
	thread->peer.orders = move_fd(&first->peer, started.fd);
	thread->peer.results = move_fd(&first->peer, (int)started.arg);
	thread->peer.pid = (pid_t)peer_finish(&thread->peer);
	thread->is_watched = lent_priority(first);
}

static void forget(struct thread *thread)
{
	*thread = (struct thread){ .process = thread->process };
}

void thread_exit(struct thread *thread)
{
	close(thread->peer.orders);
	wait_until(tgkill(thread->process->threads->peer.pid, thread->peer.pid, 0));
	close(thread->peer.results);
	forget(thread);
}

void process_start(struct process *process)
{
	peer_fork(&process->threads->peer);
	for (int i = 0; i < PER_PROCESS; i++) {
		process->threads[i].process = process;
		if (i)
			thread_start(&process->threads[i]);
	}
}

void process_kill(struct process *process)
{
	put_down(process->threads->peer.pid);
	for (struct thread *each = process->threads; each < process->threads + PER_PROCESS;
	     each++) {
		if (each->peer.pid) {
			close(each->peer.orders);
			close(each->peer.results);
		}
		forget(each);
	}
}

struct thread *idle_thread(struct process *process)
{
	struct thread *thread;

	do
		thread = &process->threads[below(PER_PROCESS)];
	while (!thread->peer.pid || thread->is_blocked);
	return thread;
}

long process_take_step(struct process *process, const struct step *step)
{
	struct peer *peer = &idle_thread(process)->peer;

	peer_send(peer, step);
	return peer_finish(peer);
}

struct scheduling any_scheduling(bool may_reserve)
{
	static const uint32_t priorities[] = { 1, 2, 10, 50, 50, 97, 98, 99 };

	if (may_reserve && one_in(10))
		return (struct scheduling){ .policy = SCHED_DEADLINE,
					    .runtime = MS(5),
					    .deadline = MS(50) };
	if (one_in(3))
		return (struct scheduling){ .policy = one_in(4) ? SCHED_BATCH : SCHED_OTHER,
					    .nice = (int)below(21) - 10 };
	return (struct scheduling){ .policy = one_in(2) ? SCHED_FIFO : SCHED_RR,
				    .priority = one_in(2) ? one_of(priorities) : 1 + below(99) };
}

struct scheduling set_scheduling(pid_t tid, struct scheduling scheduling)
{
	scheduling.size = sizeof(scheduling);
	if (allow(syscall(SYS_sched_setattr, tid, &scheduling, 0), EBUSY)) {
		scheduling = (struct scheduling){ sizeof(scheduling), SCHED_FIFO, .priority = 99 };
		allow(syscall(SYS_sched_setattr, tid, &scheduling, 0));
	}
	return scheduling;
}

struct scheduling reported_scheduling(const struct thread *thread)
{
	struct scheduling scheduling = {};

	allow(syscall(SYS_sched_getattr, thread->peer.pid, &scheduling, sizeof(scheduling), 0));
	return scheduling;
}
