// SPDX-License-Identifier: MIT
/*
 * Has libmosquitto open the TCP connection, on the connector's thread.
 *
 * Its socket is not closed on exec, and can be marked only once its connect function has returned.
 * So this uses the asynchronous one. That tries only a name's first address, so the others are
 * tried here.
 */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>

#include "mqtt/connector.h"

#define POLL_MS 1000

struct target {
	struct mosquitto *client;
	const struct emstar_mqtt_settings *settings;
	const atomic_bool *abandoned;
};

/* After a hang-up with no error, the TLS handshake's first write has taken the error. */
static int wait_until_connected(int fd, const atomic_bool *abandoned)
{
	struct pollfd peer = { fd, POLLOUT };
	socklen_t len = sizeof(int);
	int error = 0;

	while (!*abandoned && poll(&peer, 1, POLL_MS) <= 0)
		;
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &len);
	if (!error && peer.revents & POLLHUP)
		error = ECONNREFUSED;
	errno = *abandoned ? ECANCELED : error;
	return errno ? MOSQ_ERR_ERRNO : 0;
}

static int mark_and_wait(const struct target *target)
{
	int fd = mosquitto_socket(target->client);

	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return wait_until_connected(fd, target->abandoned);
}

static int try_host(const struct target *target, const char *host, const char *source)
{
	int rc = mosquitto_connect_bind_async(target->client, host, target->settings->port,
					      target->settings->keepalive, source);

	return rc ?: mark_and_wait(target);
}

static int try_address(const struct target *target, const struct addrinfo *address)
{
	char host[NI_MAXHOST];

	errno = getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), NULL, 0,
			    NI_NUMERICHOST);
	return errno ? MOSQ_ERR_EAI : try_host(target, host, NULL);
}

static bool should_try_more(const struct target *target, int rc)
{
	return rc == MOSQ_ERR_ERRNO && !*target->abandoned;
}

static int connect_plain(const struct target *target, const struct addrinfo *address)
{
	int rc = try_address(target, address);

	while ((address = address->ai_next) && should_try_more(target, rc))
		rc = try_address(target, address);
	return rc;
}

static int rank_in_family(const struct addrinfo *list, const struct addrinfo *address)
{
	int rank = 0;

	for (; list != address; list = list->ai_next)
		rank += list->ai_family == address->ai_family;
	return rank;
}

static int try_family_blocking(const struct target *target, const char *source)
{
	int rc = mosquitto_string_option(target->client, MOSQ_OPT_BIND_ADDRESS, source);

	rc = rc ?: mosquitto_reconnect(target->client);
	return rc ?: mark_and_wait(target);
}

/*
 * To verify the certificate, libmosquitto must be given the name. A source address makes it skip
 * the other family, but only its blocking connect can reach a family's later addresses.
 */
static int connect_tls(const struct target *target, const struct addrinfo *list)
{
	int rc = MOSQ_ERR_ERRNO;

	for (const struct addrinfo *at = list; at && should_try_more(target, rc);
	     at = at->ai_next) {
		const char *source = at->ai_family == AF_INET ? "0.0.0.0" : "::";
		int rank = rank_in_family(list, at);

		if (rank == 0)
			rc = try_host(target, target->settings->host, source);
		else if (rank == 1)
			rc = try_family_blocking(target, source);
	}
	return rc;
}

/* Returns an error of libmosquitto's, and sets errno as libmosquitto does. */
int emstar_mqtt_tcp_connect(struct mosquitto *client, const struct emstar_mqtt_settings *settings,
			    const atomic_bool *abandoned)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
	struct target target = { client, settings, abandoned };
	int rc;

	errno = getaddrinfo(settings->host, NULL, &hints, &list);
	if (errno)
		return MOSQ_ERR_EAI;
	rc = settings->tls ? connect_tls(&target, list) : connect_plain(&target, list);
	freeaddrinfo(list);
	return rc;
}
