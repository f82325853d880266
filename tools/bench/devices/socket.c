// SPDX-License-Identifier: MIT
/* The peer: a hand-made protocol on a pair of SOCK_SEQPACKET sockets. */

#include <sys/epoll.h>
#include <unistd.h>

#include "devices.h"

static int pair[2];

/* A whole batch fits, so that neither side waits for room. */
void socket_pair(int ends[2])
{
	int room = 4 * BATCH * (int)(size + 1024);

	check(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	for (int i = 0; i < 2; i++)
		check(!setsockopt(ends[i], SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)));
}

struct mmsghdr *socket_batch(void)
{
	static struct mmsghdr headers[BATCH];
	static struct iovec parts[BATCH];

	for (int i = 0; i < BATCH; i++) {
		parts[i] = (struct iovec){ message(i), size };
		headers[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
	return headers;
}

static void echo(void)
{
	ssize_t len = recv(pair[1], message(0), size, 0);

	check(len > 0 && send(pair[1], message(0), len, 0) == len);
}

static void serve_dedicated(void)
{
	ready();
	for (;;)
		echo();
}

static void serve_with_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	check(!epoll_ctl(epoll, EPOLL_CTL_ADD, pair[1], &event));
	ready();
	while (epoll_wait(epoll, &event, 1, -1) == 1)
		echo();
}

static void serve_batches(void)
{
	struct mmsghdr *batch = socket_batch();
	int count;

	ready();
	while ((count = recvmmsg(pair[1], batch, BATCH, MSG_WAITFORONE, NULL)) > 0)
		check(sendmmsg(pair[1], batch, count, 0) == count);
}

void socket_open(void)
{
	socket_pair(pair);
	if (!strcmp(variant, "batches"))
		spawn(serve_batches);
	else
		spawn(strcmp(variant, "epoll") ? serve_dedicated : serve_with_epoll);
}

void socket_call(long ops)
{
	while (ops--) {
		stamp(message(0), ops);
		check(send(pair[0], message(0), size, 0) == size);
		check(is_stamped(message(1), recv(pair[0], message(1), size, 0), ops));
	}
}

void socket_call_many(long ops)
{
	struct mmsghdr *batch = socket_batch();

	for (long first = 0; first < ops; first += BATCH) {
		for (int i = 0; i < BATCH; i++)
			stamp(message(i), first + i);
		check(sendmmsg(pair[0], batch, BATCH, 0) == BATCH);
		for (int i = 0; i < BATCH; i++)
			stamp(message(i), -1);
		check(recvmmsg(pair[0], batch, BATCH, 0, NULL) == BATCH);
		for (int i = 0; i < BATCH; i++)
			check(is_stamped(message(i), batch[i].msg_len, first + i));
	}
}
