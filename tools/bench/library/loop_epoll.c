// SPDX-License-Identifier: MIT
/* No library at all: the floor for fds. */

#include <sys/epoll.h>

#include "library.h"

#define MAX_EVENTS 1024

static int epoll;

static void open_loop(void)
{
	epoll = epoll_create1(0);
}

static void watch(int fd, long index)
{
	check(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN, { .u64 = index } }));
}

static void turn(bool may_wait)
{
	static struct epoll_event events[MAX_EVENTS];
	int count = epoll_wait(epoll, events, MAX_EVENTS, may_wait ? -1 : 0);

	for (int i = 0; i < count; i++)
		hop((long)events[i].data.u64);
}

const struct loop_ops epoll_ops = { .name = "bare",
				    .open = open_loop,
				    .watch = watch,
				    .turn = turn };
