// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proxy.h"

#define CHUNK 2048

/* With a @rate, it takes as long as a link of that rate would. */
static bool pass_on(int fd, const unsigned char *bytes, size_t len, size_t rate, int flags)
{
	if (rate)
		usleep(len * 1000000 / rate);
	return send(fd, bytes, len, MSG_NOSIGNAL | flags) == (ssize_t)len;
}

static void *copy_up(void *arg)
{
	struct proxy *proxy = arg;
	unsigned char bytes[CHUNK];
	ssize_t len;

	while ((len = read(proxy->client, bytes, sizeof(bytes))) > 0 &&
	       pass_on(proxy->broker, bytes, len, proxy->up_rate, 0))
		;
	shutdown(proxy->broker, SHUT_RDWR);
	return NULL;
}

static bool read_packet(int fd, struct packet *packet)
{
	unsigned char byte = 0x80;

	if (read(fd, &packet->type, 1) != 1)
		return false;
	for (int shift = 0; byte & 0x80; shift += 7) {
		if (read(fd, &byte, 1) != 1)
			return false;
		packet->len |= (size_t)(byte & 0x7f) << shift;
	}
	packet->body = calloc(1, packet->len + 16);
	return !packet->len ||
	       recv(fd, packet->body, packet->len, MSG_WAITALL) == (ssize_t)packet->len;
}

static bool write_packet(struct proxy *proxy, const struct packet *packet)
{
	unsigned char header[8] = { packet->type };
	size_t used = 1, left = packet->len;

	do {
		header[used++] = (left & 0x7f) | (left > 0x7f ? 0x80 : 0);
		left >>= 7;
	} while (left);
	return pass_on(proxy->client, header, used, 0, packet->len ? MSG_MORE : 0) &&
	       pass_on(proxy->client, packet->body, packet->len, proxy->down_rate, 0);
}

static void copy_down(struct proxy *proxy)
{
	for (bool ok = true; ok;) {
		struct packet packet = {};

		ok = read_packet(proxy->broker, &packet);
		if (ok && (!proxy->edit || proxy->edit(&packet)))
			ok = write_packet(proxy, &packet);
		free(packet.body);
	}
	shutdown(proxy->client, SHUT_RDWR);
}

static void *serve(void *arg)
{
	struct proxy *proxy = arg;
	struct sockaddr_in broker = { AF_INET, htons(RIG_PORT), { inet_addr(proxy->rig->host) } };
	pthread_t up;

	while ((proxy->client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		proxy->broker = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (!connect(proxy->broker, (struct sockaddr *)&broker, sizeof(broker)) &&
		    !pthread_create(&up, NULL, copy_up, proxy)) {
			copy_down(proxy);
			pthread_join(up, NULL);
		}
		close(proxy->broker);
		close(proxy->client);
	}
	return NULL;
}

/* A small buffer makes TCP acknowledge an upload only as fast as the proxy passes it on. */
void proxy_start(struct proxy *proxy, const struct rig *rig)
{
	struct sockaddr_in address = { AF_INET, 0, { inet_addr(rig->host) } };
	socklen_t len = sizeof(address);

	proxy->rig = rig;
	proxy->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (proxy->up_rate)
		setsockopt(proxy->listener, SOL_SOCKET, SO_RCVBUF, &(int){ 4 * CHUNK },
			   sizeof(int));
	if (bind(proxy->listener, (struct sockaddr *)&address, len) || listen(proxy->listener, 8) ||
	    getsockname(proxy->listener, (struct sockaddr *)&address, &len) ||
	    pthread_create(&proxy->thread, NULL, serve, proxy))
		abort();
	snprintf(proxy->address, sizeof(proxy->address), "%s:%d", rig->host,
		 ntohs(address.sin_port));
}

void proxy_stop(struct proxy *proxy)
{
	if (!proxy->rig)
		return;
	shutdown(proxy->listener, SHUT_RDWR);
	pthread_join(proxy->thread, NULL);
	close(proxy->listener);
}
