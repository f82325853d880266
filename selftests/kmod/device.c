// SPDX-License-Identifier: MIT
/* The system calls of servers and clients, with short texts for data. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "helpers.h"

#define MAX_EDGES 8

struct emstar_ioc_value text_value(const char *text)
{
	return (struct emstar_ioc_value){
		.text = (uintptr_t)text,
		.text_len = strlen(text),
		.views = EMSTAR_VALUE_TEXT,
	};
}

int create_with(const char *path, struct emstar_ioc_create args)
{
	const char *slash = strrchr(path, '/');
	char parent[PATH_MAX] = ".";
	int directory, server;

	if (slash)
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
	args.name = (uintptr_t)(slash ? slash + 1 : path);

	directory = must(open(parent, O_RDONLY | O_DIRECTORY));
	server = sys(ioctl(directory, EMSTAR_IOC_CREATE, &args));
	close(directory);
	return server;
}

static int create(const char *path, unsigned int kind, unsigned int flags, const char *text)
{
	struct emstar_ioc_create args = {
		.kind = kind,
		.flags = flags,
		.mode = 0666,
		.timeout = LONG_TIMEOUT,
		.value = text_value(text),
	};

	return create_with(path, args);
}

int create_status(const char *path, unsigned int flags, const char *text)
{
	return create(path, EMSTAR_KIND_STATUS, flags, text);
}

int create_request(const char *path)
{
	return create(path, EMSTAR_KIND_REQUEST, 0, "usage");
}

int create_waiting(const char *path)
{
	return create(path, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_WAITS_FOR_CHILDREN, "usage");
}

int publish(int server, const char *text)
{
	struct emstar_ioc_value value = text_value(text);

	return sys(ioctl(server, EMSTAR_IOC_PUBLISH, &value));
}

int publish_at(int server, const char *text, int64_t time)
{
	struct emstar_ioc_value_at args = { text_value(text), time };

	return sys(ioctl(server, EMSTAR_IOC_PUBLISH_AT, &args));
}

int serve(int server, struct emstar_ioc_serve args)
{
	return sys(ioctl(server, EMSTAR_IOC_SERVE, &args));
}

int receive(int server, unsigned int flags, struct message *message)
{
	struct emstar_ioc_serve args = {
		.buffer = (uintptr_t)message,
		.size = sizeof(*message),
		.max = 1,
		.flags = flags,
	};
	int count;

	memset(message, 0, sizeof(*message));
	count = serve(server, args);
	if (message->head.len < sizeof(message->text))
		message->text[message->head.len] = '\0';
	return count;
}

int reply(int server, uint64_t label, unsigned int error, const char *text)
{
	struct emstar_ioc_reply entry = {
		.label = label,
		.data = (uintptr_t)text,
		.len = strlen(text),
		.error = error,
	};
	struct emstar_ioc_serve args = { .replies = (uintptr_t)&entry, .nr_replies = 1 };

	return serve(server, args) ?: -(int)entry.result;
}

int write_text(int fd, const char *text)
{
	return sys(write(fd, text, strlen(text)));
}

int call_text(int fd, const char *text)
{
	struct emstar_ioc_call call = { .request = (uintptr_t)text, .request_len = strlen(text) };

	return sys(ioctl(fd, EMSTAR_IOC_CALL, &call));
}

static char last_read[256];

static const char *describe_read(ssize_t len)
{
	if (len < 0)
		snprintf(last_read, sizeof(last_read), "(%s)", strerrorname_np(errno));
	else
		last_read[len] = '\0';
	return last_read;
}

const char *read_text(int fd, size_t size)
{
	return describe_read(read(fd, last_read, size));
}

const char *pread_text(int fd, size_t size, off_t offset)
{
	return describe_read(pread(fd, last_read, size, offset));
}

const char *open_and_read(const char *path, int flags)
{
	int fd = open(path, flags);
	const char *text = fd < 0 ? describe_read(-1) : read_text(fd, sizeof(last_read) - 1);

	if (fd >= 0)
		close(fd);
	return text;
}

int ready(int fd, int events)
{
	struct pollfd entry = { .fd = fd, .events = events };

	must(TEMP_FAILURE_RETRY(poll(&entry, 1, 0)));
	return entry.revents;
}

int watch(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int epoll = must(epoll_create1(0));

	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

int take_events(int epoll)
{
	struct epoll_event event = {};

	must(epoll_wait(epoll, &event, 1, 0));
	return event.events;
}

int read_schema(int fd, void *data, uint32_t size)
{
	struct emstar_ioc_schema args = { (uintptr_t)data, size };

	return sys(ioctl(fd, EMSTAR_IOC_SCHEMA, &args));
}

struct emstar_ioc_info info_of(int fd)
{
	struct emstar_ioc_info info = {};

	must(ioctl(fd, EMSTAR_IOC_INFO, &info));
	return info;
}

int take_name(const char *text)
{
	struct emstar_ioc_name args = {};
	int directory = must(open(FIRST_MOUNT, O_RDONLY)), fd;

	memcpy(args.name, text, strnlen(text, sizeof(args.name)));
	fd = sys(ioctl(directory, EMSTAR_IOC_NAME, &args));
	close(directory);
	return fd;
}

static const char *verb_of(const struct emstar_ioc_edge *edge)
{
	switch (edge->flags) {
	case 0:
		return "needs";
	case EMSTAR_EDGE_READS:
		return "reads";
	case EMSTAR_EDGE_FOR_CHILD:
		return "child-needs";
	default:
		return "(odd flags)";
	}
}

const char *cycle_text(const char *name, unsigned int flags)
{
	static char text[MAX_EDGES * sizeof(struct emstar_ioc_edge)];
	struct emstar_ioc_edge edges[MAX_EDGES] = {};
	struct emstar_ioc_cycle args = { (uintptr_t)name, (uintptr_t)edges, MAX_EDGES,
					 EMSTAR_CYCLE_DETAILS | flags };
	int directory = must(open(".", O_RDONLY));
	int count = sys(ioctl(directory, EMSTAR_IOC_CYCLE, &args)), len = 0;

	close(directory);
	text[0] = '\0';
	if (count < 0)
		snprintf(text, sizeof(text), "(%s)", strerrorname_np(-count));
	for (int i = 0; i < count && i < MAX_EDGES; i++)
		len += snprintf(text + len, sizeof(text) - len, "%s%s %s:%s", i ? ", " : "",
				verb_of(&edges[i]), edges[i].hop.device, edges[i].module);
	return text;
}
