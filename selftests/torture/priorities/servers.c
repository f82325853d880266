// SPDX-License-Identifier: MIT
/* The steps that change devices, processes and threads. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "priorities.h"

static struct process *any_of_level(int level)
{
	return &processes[level * PER_LEVEL + below(PER_LEVEL)];
}

void device_create(struct device *device, struct process *owner)
{
	device->exists = true;
	device->owner = owner;
	device->fd = must(peer_create_request(&idle_thread(owner)->peer, device->name));
}

void device_inherit(struct device *device, struct thread *thread)
{
	must(peer_do(&thread->peer, do_ioctl, device->fd, EMSTAR_IOC_INHERIT));
	device->inheritor = thread;
	thread->is_watched = true;
}

static void owner_left(struct device *device)
{
	device->owner = NULL;
	device->inheritor = NULL;
	for_each(request, requests) if (request->device == device && request->is_received)
		request_ended(request);
}

static void device_ended(struct device *device)
{
	if (device->owner)
		close_later(device->owner, device->fd);
	if (device->kept_fd)
		close_later(NULL, device->kept_fd);
	device->kept_fd = 0;
	device->exists = false;
	owner_left(device);
	for_each(request, requests) if (request->device == device) request_ended(request);
}

void device_destroy(struct device *device)
{
	if (device->owner && (!device->kept_fd || one_in(2)))
		must(process_do(device->owner, do_ioctl, device->fd, EMSTAR_IOC_DESTROY));
	else
		must(ioctl(device->kept_fd, EMSTAR_IOC_DESTROY, 0));
	device_ended(device);
}

bool step_destroy(void)
{
	struct device *device = &one_of(devices);

	if (!device->exists)
		return false;
	device_destroy(device);
	return true;
}

bool step_move_inheritance(void)
{
	struct device *device = &one_of(devices);

	if (device->owner)
		device_inherit(device, idle_thread(device->owner));
	return device->owner;
}

static long do_keep(struct step *step)
{
	return sys(ioctl(step->fd, EMSTAR_IOC_KEEP, &(int64_t){ step->arg }));
}

static void keep_for(struct device *device, int64_t time)
{
	if (!device->kept_fd)
		device->kept_fd = peer_take_fd(&device->owner->threads->peer, device->fd);
	must(process_do(device->owner, do_keep, device->fd, time));
}

bool step_keep(void)
{
	struct device *device = &one_of(devices);

	if (!device->owner || device->kept_fd)
		return false;
	keep_for(device, INT64_MAX);
	return true;
}

bool step_vacate(void)
{
	struct device *device = &one_of(devices);
	bool expires = one_in(4);

	if (!device->owner)
		return false;
	keep_for(device, expires ? MS(1 + below(20)) : INT64_MAX);
	must(peer_close(&idle_thread(device->owner)->peer, device->fd));
	owner_left(device);
	if (expires) {
		wait_until(!exists(device->name));
		device_ended(device);
	}
	return true;
}

/* Takes @fd from the process @arg, and returns its copy. */
static long do_adopt(struct step *step)
{
	int fd = peer_take_fd(&(struct peer){ (pid_t)step->arg }, step->fd);

	allow(ioctl(fd, EMSTAR_IOC_ADOPT, 0));
	return fd;
}

static void adopt(struct device *device, struct process *adopter)
{
	struct step step = { do_adopt, device->kept_fd, getpid() };

	if (device->owner) {
		step = (struct step){ do_adopt, device->fd, device->owner->threads->peer.pid };
		close_later(device->owner, device->fd);
	}
	device->fd = (int)process_take_step(adopter, &step);
	device->owner = adopter;
	device->inheritor = NULL;
}

/* A living owner cannot be replaced while it has received a request. */
bool step_adopt(void)
{
	struct device *device = &one_of(devices);
	struct process *adopter = any_of_level(device->level);

	if (!device->owner || device->owner == adopter)
		return false;
	for_each(request,
		 requests) if (request->device == device && request->is_received) return false;
	adopt(device, adopter);
	return true;
}

/* Brings back one thing that other steps have taken away. */
bool step_restore(void)
{
	struct device *device = &one_of(devices);
	struct thread *thread = &one_of(threads);

	if (!device->exists) {
		device_create(device, any_of_level(device->level));
	} else if (!device->owner) {
		adopt(device, any_of_level(device->level));
	} else if (!device->inheritor) {
		device_inherit(device, idle_thread(device->owner));
	} else if (!thread->peer.pid && !inherits(thread)) {
		thread_start(thread);
	} else {
		return false;
	}
	return true;
}

/* A non-blocking write outlives its process, but as an ordinary request. */
static void restart(struct process *process)
{
	process_kill(process);
	for_each(request, requests)
	{
		if (request->device && request->sender && request->sender->process == process) {
			request->sender = NULL;
			request->own_priority = 0;
			request->follows_sender = false;
			if (request->mode != POSTED)
				request_ended(request);
		}
	}
	for_each(device, devices)
	{
		if (device->owner != process)
			continue;
		owner_left(device);
		if (!device->kept_fd)
			device_ended(device);
	}
	process_start(process);
}

bool step_kill_client(void)
{
	struct request *request = &one_of(requests);

	if (!request->device || !request->sender || request->sender->process->level)
		return false;
	restart(request->sender->process);
	return true;
}

/* The threads that this lowers are those of the servers that the dead one was calling. */
bool step_kill_server(void)
{
	struct request *request = &one_of(requests);

	if (!request->device || !request->device->owner)
		return false;
	restart(request->device->owner);
	return true;
}

/* What it has submitted belongs to the file, and goes on. So does its device. */
bool step_exit_thread(void)
{
	struct thread *thread = one_of(devices).inheritor;

	if (!thread || !thread->peer.pid || thread->is_blocked ||
	    thread == thread->process->threads)
		return false;
	thread_exit(thread);
	return true;
}

/* A thread with SCHED_DEADLINE cannot start another, so no main thread gets it. */
static void change_scheduling(struct thread *thread)
{
	if (!own_priority(thread) && one_in(3)) {
		thread->own.nice = (int)below(21) - 10;
		must(setpriority(PRIO_PROCESS, thread->peer.pid, thread->own.nice));
		return;
	}
	thread->own = any_scheduling(!thread->process->level && thread != thread->process->threads);
	if (thread->process->level && one_in(2))
		thread->own = (struct scheduling){};
	thread->own = set_scheduling(thread->peer.pid, thread->own);
}

/* Half of the changes are to clients. */
bool step_change_scheduling(void)
{
	struct thread *thread =
		&threads[below(one_in(2) ? PER_LEVEL * PER_PROCESS : ARRAY_SIZE(threads))];

	if (thread->peer.pid)
		change_scheduling(thread);
	return thread->peer.pid;
}

bool step_change_while_raised(void)
{
	struct thread *thread = one_of(devices).inheritor;

	if (!thread || !thread->peer.pid || lent_priority(thread) <= own_priority(thread))
		return false;
	change_scheduling(thread);
	return true;
}
