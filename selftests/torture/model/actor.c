// SPDX-License-Identifier: MIT
/* An actor's life: its threads, their choice of actions, and how it forks, execs and exits. */
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "model.h"

struct slot *my_slot;
_Thread_local struct thread *my_thread;

struct slot *slot_claim(void)
{
	for_each_slot(slot) {
		unsigned int life = ++world->generations * NR_SLOTS + (slot - world->slots);
		unsigned int none = 0;

		if (atomic_compare_exchange_strong(&slot->life, &none, life)) {
			slot->doomed = false;
			return slot;
		}
	}
	return NULL;
}

/*
 * Makes a child, or now and then a sibling. The kernel notes its pid, so that it is never unknown.
 * The C library does not hear of this fork, so the child starts no threads until it execs.
 */
static void act_fork(struct file *none)
{
	int flags = CLONE_PARENT_SETTID | SIGCHLD | (one_in(4) ? CLONE_PARENT : 0);
	struct slot *child;

	table_freeze();
	child = slot_claim();
	if (child) {
		child->forker = my_slot - world->slots + 1;
		child->parent = flags & CLONE_PARENT ? my_slot->parent : my_slot->life;
		for_each_file(file) {
			if (file->holders & my_bit) {
				file->shared = true;
				file->holders |= 1U << (child - world->slots);
			}
		}
		if (!allow(syscall(SYS_clone, flags, NULL, &child->pid, NULL, NULL)))
			actor_run(child, 1);
	}
	table_thaw();
}

/* The other threads die wherever they are. */
static void act_exec(struct file *none)
{
	char slot[] = { '0' + (my_slot - world->slots), '\0' };
	sigset_t all;

	table_freeze();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	allow(execl("/proc/self/exe", "torture", "resume", slot, NULL));
}

void model_resume(int slot)
{
	world = share(WORLD_FD, sizeof(*world), false);
	for_each_file(file) {
		unsigned int claimant = slot + 1;

		atomic_compare_exchange_strong(&file->claimant, &claimant, 0);
		if (file->holders & 1U << slot)
			file->shared = true;
	}
	memset(world->slots[slot].threads, 0, sizeof(world->slots[slot].threads));
	world->slots[slot].appending = 0;
	catch_signals();
	actor_run(&world->slots[slot], NR_THREADS);
}

static void act_exit(struct file *none)
{
	my_slot->doomed = true;
	world->changes++;
	_exit(0);
}

static const struct action {
	const char *name;
	void (*run)(struct file *file);
	int weight;
	/* What file it takes, if any */
	unsigned int needs;
} actions[] = {
	{ "create", act_create, 400 },
	{ "open", act_open, 900 },
	{ "close", act_close, 300, NEED_CLIENT },
	{ "close", act_close, 30, NEED_SERVER },
	{ "reading a schema", act_read_schema, 200, NEED_CLIENT },
	{ "reading a schema", act_read_schema, 50, NEED_SERVER },
	{ "disconnect", act_end, 20, NEED_CLIENT },
	{ "destroy", act_end, 10, NEED_SERVER },
	{ "adopt", act_adopt, 100, NEED_SERVER },
	{ "sending an fd", act_send_fd, 20, NEED_CLIENT },
	{ "sending an fd", act_send_fd, 10, NEED_SERVER },
	{ "receiving an fd", act_receive_fd, 50 },
	{ "write", act_write, 200, NEED_CLIENT | NEED_WRITE },
	{ "writing and closing", act_write_and_close, 100, NEED_CLIENT | NEED_WRITE | NEED_ALONE },
	{ "reading an answer", act_read_answer, 200, NEED_CLIENT | NEED_READ | NEED_REQUEST },
	{ "call", act_call, 200, NEED_CLIENT | NEED_WRITE },
	{ "submit", act_submit, 900, NEED_CLIENT | NEED_WRITE },
	{ "collect", act_collect, 1000, NEED_CLIENT | NEED_WRITE },
	{ "serve", act_serve, 3000, NEED_SERVER },
	{ "tapping", act_tap, 300 },
	{ "publish", act_publish, 1200, NEED_SERVER | NEED_STATUS },
	{ "fetch", act_fetch, 1000, NEED_CLIENT | NEED_READ | NEED_STATUS },
	{ "cat", act_cat, 300, NEED_CLIENT | NEED_READ | NEED_STATUS | NEED_ALONE },
	{ "append", act_append, 1200, NEED_SERVER | NEED_STREAM },
	{ "following", act_follow, 900, NEED_CLIENT | NEED_READ | NEED_STREAM | NEED_ALONE },
	{ "reading a mapping", act_read_mapped, 500, NEED_CLIENT | NEED_READ | NEED_STATUS },
	{ "sending frames", act_send_frames, 1200, NEED_SERVER | NEED_FRAMES },
	{ "take", act_take, 1000, NEED_CLIENT | NEED_FRAMES },
	{ "release", act_release, 300, NEED_CLIENT | NEED_FRAMES },
	{ "reading a frame", act_read_frame, 300, NEED_CLIENT | NEED_FRAMES },
	{ "repositioning", act_reposition, 30, NEED_CLIENT | NEED_READ },
	{ "poll", act_poll, 50, NEED_CLIENT },
	{ "poll", act_poll, 20, NEED_SERVER },
	{ "epoll", act_epoll, 150, NEED_CLIENT },
	{ "epoll", act_epoll, 50, NEED_SERVER },
	{ "looking", act_look, 20 },
	{ "reading the refusals", act_read_refusals, 5 },
	{ "asking for a cycle", act_ask_for_cycle, 30 },
	{ "naming", act_name, 20 },
	{ "remounting", act_remount, 1 },
	{ "fork", act_fork, 2 },
	{ "exec", act_exec, 2 },
	{ "exit", act_exit, 1 },
};

const char *action_name(int action)
{
	return action ? actions[action - 1].name : "nothing";
}

static void act(int total_weight)
{
	const struct action *action = actions;
	struct file *file;

	for (int point = below(total_weight); point >= action->weight; action++)
		point -= action->weight;

	my_thread->action = action - actions + 1;
	file = action->needs ? table_take(action->needs) : NULL;
	if (action->needs && !file)
		return;
	action->run(file);
	my_thread->events = 0;
	if (file)
		table_put(file);
}

static _Noreturn void *keep_acting(void *thread)
{
	int total_weight = 0;

	my_thread = thread;
	my_thread->tid = gettid();
	chance_seed(world->seed, ++world->generations);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		total_weight += actions[i].weight;

	/* Forks are rare, so without this a round on a slow machine has few descendants. */
	if (my_thread == my_slot->threads && !one_in(3))
		act_fork(NULL);

	for (;;) {
		act(total_weight);
		my_thread->action = 0;
		while (world->calm)
			usleep(5000);
	}
}

void actor_run(struct slot *slot, int nr_threads)
{
	pthread_t thread;

	my_slot = slot;
	my_slot->pid = getpid();
	/* The kernel reaps its children, so they go even while it is stopped. */
	check(signal(SIGCHLD, SIG_IGN) != SIG_ERR, "SIGCHLD cannot be ignored");
	table_start();
	table_freeze();
	for (int i = 1; i < nr_threads; i++)
		must(-pthread_create(&thread, NULL, keep_acting, &slot->threads[i]));
	table_thaw();
	keep_acting(slot->threads);
}
