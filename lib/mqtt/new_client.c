// SPDX-License-Identifier: MIT
/*
 * Makes a libmosquitto client whose fds are closed on exec. mosquitto_new() opens a socket pair and
 * does not tell its numbers, but new fds always get the lowest numbers that are free.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "mqtt/connector.h"
#include "mqtt/sigpipe.h"

#define MAX_TRIES 8

static int predict_pair(int pair[2])
{
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return -errno;
	close(pair[0]);
	close(pair[1]);
	return 0;
}

static bool is_like_pair_end(int fd)
{
	struct sockaddr_storage peer = {};
	socklen_t len = sizeof(peer);

	return !fcntl(fd, F_GETFD) && fcntl(fd, F_GETFL) & O_NONBLOCK &&
	       !getpeername(fd, (struct sockaddr *)&peer, &len) && peer.ss_family == AF_UNIX &&
	       len == sizeof(peer.ss_family);
}

static bool mark_pair(const int pair[2])
{
	if (!is_like_pair_end(pair[0]) || !is_like_pair_end(pair[1]))
		return false;
	fcntl(pair[0], F_SETFD, FD_CLOEXEC);
	fcntl(pair[1], F_SETFD, FD_CLOEXEC);
	return true;
}

/*
 * The prediction is wrong if another thread opens or closes an fd meanwhile, so this tries again.
 * The last try is kept regardless, since another release of libmosquitto may open no pair.
 */
int emstar_mqtt_new_client(const char *id, void *data, struct mosquitto **client)
{
	for (int tries = 1;; tries++) {
		int pair[2];
		int err = predict_pair(pair);

		if (err)
			return err;
		*client = emstar_sigpipe_new_client(id, data);
		if (!*client)
			return -ENOMEM;
		if (mark_pair(pair) || tries == MAX_TRIES)
			return 0;
		mosquitto_destroy(*client);
		*client = NULL;
	}
}
