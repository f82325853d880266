// SPDX-License-Identifier: MIT
/*
 * A module that broadcasts "hello NODE" each second, and publishes whom it hears in
 * neighbours/list. A node leaves the list when it says "bye NODE", or falls silent.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <emstar/emstar.h>

#include "neighbours.h"

#define USAGE "usage: neighbours BROADCAST-ADDRESS [NODE]"
#define PORT 4950
#define SILENCE EMSTAR_SEC(5)
#define MAX_PEERS 64
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct peer {
	struct neighbour who;
	int64_t heard;
};

struct node {
	struct emstar_event *status;
	struct peer peers[MAX_PEERS];
	int count;
	const char *name;
	struct sockaddr_in to;
	int sock;
};

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct node *n = data;

	for (int i = 0; i < n->count; i++)
		emstar_buf_printf(buf, "%s %s\n", n->peers[i].who.name, n->peers[i].who.address);
}

static void pack(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct node *n = data;

	for (int i = 0; i < n->count; i++)
		emstar_buf_append(buf, &n->peers[i].who, sizeof(struct neighbour));
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct peer *)a)->who.name, ((const struct peer *)b)->who.name);
}

static void forget(struct node *n, struct peer *peer)
{
	n->count--;
	memmove(peer, peer + 1, (n->peers + n->count - peer) * sizeof(*peer));
	emstar_status_notify(n->status);
}

static void hear(struct node *n, const char *word, const struct peer *sender)
{
	struct peer *known = bsearch(sender, n->peers, n->count, sizeof(*sender), by_name);
	bool hello = strcmp(word, "hello") == 0;

	if (known && hello) {
		if (strcmp(known->who.address, sender->who.address) != 0)
			emstar_status_notify(n->status);
		*known = *sender;
	} else if (known && strcmp(word, "bye") == 0) {
		forget(n, known);
	} else if (hello && n->count < MAX_PEERS) {
		n->peers[n->count++] = *sender;
		qsort(n->peers, n->count, sizeof(*sender), by_name);
		emstar_status_notify(n->status);
	}
}

static int on_beacon(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct peer sender = { .heard = emstar_now() };
	struct sockaddr_in from;
	socklen_t len = sizeof(from);
	char text[128] = "", word[8], more;
	struct node *n = data;
	ssize_t size;

	/* The string is shorter than the datagram if that was truncated or contains a NUL. */
	size = recvfrom(fd, text, sizeof(text) - 1, MSG_TRUNC, (struct sockaddr *)&from, &len);
	if (size != (ssize_t)strlen(text) ||
	    sscanf(text, "%7s %64[" NAME_CHARS "] %c", word, sender.who.name, &more) != 2 ||
	    strcmp(sender.who.name, n->name) == 0)
		return EMSTAR_RENEW;
	inet_ntop(AF_INET, &from.sin_addr, sender.who.address, sizeof(sender.who.address));
	hear(n, word, &sender);
	return EMSTAR_RENEW;
}

static void say(struct node *n, const char *word)
{
	char text[128];
	int len = snprintf(text, sizeof(text), "%s %s\n", word, n->name);

	if (sendto(n->sock, text, len, 0, (struct sockaddr *)&n->to, sizeof(n->to)) < 0)
		emstar_log(EMSTAR_LOG_WARNING, "cannot send a beacon: %s", strerror(errno));
}

static int tick(struct emstar_event *timer, void *data)
{
	struct node *n = data;

	say(n, "hello");
	for (int i = n->count - 1; i >= 0; i--)
		if (emstar_now() - n->peers[i].heard > SILENCE)
			forget(n, &n->peers[i]);
	return EMSTAR_RENEW;
}

static int on_shutdown(struct emstar_event *module, void *data)
{
	say(data, "bye");
	return EMSTAR_DONE;
}

/* Binding to the broadcast address fails if this machine is not on that network. */
static bool open_socket(struct node *n)
{
	const int on = 1;

	n->sock = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return n->sock >= 0 && !setsockopt(n->sock, SOL_SOCKET, SO_BROADCAST, &on, sizeof(on)) &&
	       !setsockopt(n->sock, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
	       !bind(n->sock, (struct sockaddr *)&n->to, sizeof(n->to));
}

static int run(struct emstar_loop *loop, struct node *n, int argc, char **argv)
{
	static char host[sizeof(n->peers->who.name)];

	gethostname(host, sizeof(host));
	n->name = argc == 3 ? argv[2] : host;
	if (argc < 2 || argc > 3 || inet_pton(AF_INET, argv[1], &n->to.sin_addr) != 1) {
		emstar_log(EMSTAR_LOG_ERROR, USAGE);
		return 2;
	}
	if (!*n->name || strlen(n->name) >= sizeof(host) || n->name[strspn(n->name, NAME_CHARS)]) {
		emstar_log(EMSTAR_LOG_ERROR,
			   "NODE must be 1 to 64 letters, digits, '.', '_' or '-'");
		return 2;
	}
	if (!open_socket(n)) {
		emstar_log(EMSTAR_LOG_ERROR, "cannot listen on %s: %s", argv[1], strerror(errno));
		return 1;
	}
	if (emstar_status_add(loop,
			      EMSTAR_OPTS(status, .name = NEIGHBOURS_DEVICE, .print = print,
					  .type = NEIGHBOURS_TYPE, .pack = pack, .data = n),
			      &n->status) ||
	    emstar_fd_add(loop,
			  EMSTAR_OPTS(fd, .fd = n->sock, .events = POLLIN, .handler = on_beacon,
				      .data = n),
			  NULL) ||
	    emstar_timer_add(loop,
			     EMSTAR_OPTS(timer, .interval = EMSTAR_SEC(1), .at = emstar_now(),
					 .handler = tick, .data = n),
			     NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

int main(int argc, char **argv)
{
	struct node n = { .to = { .sin_family = AF_INET, .sin_port = htons(PORT) } };
	struct emstar_loop *loop;
	int status;

	if (emstar_loop_new(NULL, &loop))
		return 1;
	status = emstar_module_add(loop,
				   EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = USAGE,
					       .shutdown = on_shutdown, .data = &n),
				   NULL);
	if (status)
		status = status == -ESHUTDOWN ? 0 : 2;
	else
		status = run(loop, &n, argc, argv);
	emstar_loop_free(loop);
	return status;
}
