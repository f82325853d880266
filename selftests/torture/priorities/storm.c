// SPDX-License-Identifier: MIT
/*
 * All threads act at once, which no model can follow. But they close their connections when they
 * have finished, and each must then have its own priority.
 */
#include "priorities.h"

#define ACTIONS 40

static void act_as_server(int fd)
{
	struct message message;

	if (one_in(8))
		allow(ioctl(fd, EMSTAR_IOC_INHERIT, 0));
	else if (receive(fd, EMSTAR_IOC_NOWAIT, &message) > 0 && !one_in(4))
		reply(fd, message.head.label, 0, "");
}

static void act_as_client(int fd)
{
	int64_t deadline = now() + MS(below(5));
	struct emstar_ioc_submission entry = { .deadline = one_in(2) ? deadline : 0 };
	struct emstar_ioc_call call = { .deadline = deadline };

	if (one_in(3)) {
		allow(ioctl(fd, EMSTAR_IOC_CALL, &call), ETIME, ETIMEDOUT);
		return;
	}
	must(flight_submit(fd, &entry, 1, 0));
	if (one_in(2))
		flight_cancel(fd, entry.label);
}

/* @fd is the device that the process serves, @arg is its level, and @label is a seed. */
static long do_storm(struct step *step)
{
	int fds[NR_DEVICES], nr_fds = 0;

	chance_seed(step->label, 0);
	for_each(device, devices) if (device->level == step->arg + 1)
		fds[nr_fds++] = must(open(device->name, O_RDWR));
	for (int i = 0; i < ACTIONS; i++) {
		if (one_in(6))
			set_scheduling(0, any_scheduling(false));
		if (step->arg)
			act_as_server(step->fd);
		if (nr_fds)
			act_as_client(fds[below(nr_fds)]);
		else
			usleep(1000);
	}
	while (nr_fds)
		close(fds[--nr_fds]);
	score->operations += ACTIONS;
	return 0;
}

bool step_storm(void)
{
	for_each(device, devices) if (device->exists) device_destroy(device);
	close_now();
	for (int i = 0; i < NR_DEVICES; i++)
		device_create(&devices[i], &processes[PER_LEVEL + i]);

	for_each(thread, threads)
	{
		if (!thread->peer.pid)
			thread_start(thread);
		thread->is_watched = thread->process->level;
	}
	for_each(thread, threads)
	{
		int level = thread->process->level;

		peer_begin(&thread->peer, do_storm,
			   level ? devices[thread->process - processes - PER_LEVEL].fd : -1, level,
			   chance());
	}
	for_each(thread, threads)
	{
		peer_finish(&thread->peer);
		thread->own = set_scheduling(thread->peer.pid, thread->own);
	}
	check_priorities("a storm");

	/* The model learns again which threads inherit. */
	for_each(device, devices) device_inherit(device, idle_thread(device->owner));
	return true;
}
