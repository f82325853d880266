// SPDX-License-Identifier: MIT
/* Real-time senders, and threads that exit while they inherit. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "abuse.h"

#define HIGHEST 99

void priorities_permit(void)
{
	must(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ HIGHEST, HIGHEST }));
}

/* The abusers never rest, so they would starve the honest processes if they kept the priority. */
void abuse_priority(struct tally *tally)
{
	allow(sched_setscheduler(0, one_in(2) ? SCHED_FIFO : SCHED_RR,
				 &(struct sched_param){ 1 + (int)below(HIGHEST) }));
	abuse_ioctl(tally);
	allow(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
}

/* The other threads may close or replace @fd meanwhile. */
static void try_map_urgency(int fd)
{
	int protection = one_in(4) ? PROT_READ | PROT_WRITE : PROT_READ;
	volatile uint32_t *page = mmap(NULL, PAGE, protection, MAP_SHARED, fd, 0);

	if (judge((long)page) < 0)
		return;
	check(!(protection & PROT_WRITE) && mprotect((void *)page, PAGE, PROT_WRITE),
	      "the page of urgency is writable");
	check(*page <= EMSTAR_PRIORITY_MAX, "a message has the priority %u", *page);
	allow(munmap((void *)page, PAGE));
}

struct visit {
	struct tally *tally;
	uint64_t seed;
};

static void *inherit_and_exit(void *data)
{
	struct visit *visit = data;

	chance_seed(visit->seed, 0);
	for (int i = 0; i < NR_FDS; i++) {
		judge(ioctl(SERVERS_FD + i, EMSTAR_IOC_INHERIT, 0));
		check(judge((long)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, SERVERS_FD + i, 0)) < 0,
		      "a server fd that has no frames was mapped");
		try_map_urgency(URGENCIES_FD + i);
		abuse_ioctl(visit->tally);
	}
	return NULL;
}

/* The new thread may block in a call, so it gets signals until it has exited. */
void abuse_inheritance(struct tally *tally)
{
	struct visit visit = { tally, chance() };
	pthread_t thread;

	must(-pthread_create(&thread, NULL, inherit_and_exit, &visit));
	while (pthread_tryjoin_np(thread, NULL)) {
		usleep(3000);
		pthread_kill(thread, INTERRUPT);
	}
}
