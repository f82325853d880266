// SPDX-License-Identifier: MIT
/*
 * Closes a socket without losing what was last written to it. TCP resets a closed socket that has
 * unread data or receives more, and the broker then stops reading. So a thread discards the input
 * until the broker has read everything and closed its end.
 */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/thread.h"
#include "mqtt/core.h"

#define MAX_WAIT EMSTAR_SEC(10)
#define MAX_READS 4096

/* Returns whether more may come. With MSG_TRUNC, TCP copies nothing. */
static bool discard_input(int fd)
{
	char unused[4096];
	ssize_t len = sizeof(unused);

	for (int i = 0; i < MAX_READS && len == sizeof(unused); i++)
		len = recv(fd, unused, sizeof(unused), MSG_DONTWAIT | MSG_TRUNC);
	return len > 0 || (len < 0 && errno == EAGAIN);
}

static void *wait_and_close(void *arg)
{
	struct pollfd peer = { (int)(intptr_t)arg, POLLIN };
	int64_t end = emstar_now() + MAX_WAIT, left = MAX_WAIT;

	for (; left > 0 && discard_input(peer.fd); left = end - emstar_now())
		poll(&peer, 1, (int)(left / EMSTAR_MS(1)) + 1);
	close(peer.fd);
	return NULL;
}

/* Takes over @fd. What has arrived is discarded at once, in case the process is about to exit. */
void emstar_mqtt_linger(int fd)
{
	pthread_t thread;

	shutdown(fd, SHUT_WR);
	if (discard_input(fd) &&
	    !emstar_thread_start(&thread, wait_and_close, (void *)(intptr_t)fd))
		pthread_detach(thread);
	else
		close(fd);
}
