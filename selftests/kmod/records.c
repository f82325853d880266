// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "records.h"

int stream_create(const char *path, unsigned int flags, unsigned int ring_size)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_STREAM,
		.flags = flags | EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.timeout = LONG_TIMEOUT,
		.ring_size = ring_size,
	};

	return create_with(path, args);
}

int stream_append_batch(int server, const struct emstar_ioc_append *entries, unsigned int count)
{
	struct emstar_ioc_batch batch = { .entries = (uintptr_t)entries, .nr_entries = count };

	return sys(ioctl(server, EMSTAR_IOC_APPEND, &batch));
}

int stream_append(int server, const char *text)
{
	struct emstar_ioc_append entry = { .data = (uintptr_t)text, .len = strlen(text) };

	return stream_append_batch(server, &entry, 1);
}

int stream_advance(int server, uint64_t gap, const char *text, void *counter)
{
	struct emstar_ioc_append entry = { .data = (uintptr_t)text,
					   .len = text ? strlen(text) : 0 };
	struct emstar_ioc_advance args = { { (uintptr_t)&entry, !!text }, gap, (uintptr_t)counter };

	return sys(ioctl(server, EMSTAR_IOC_ADVANCE, &args));
}

int stream_skip(int server, uint64_t gap)
{
	return stream_advance(server, gap, NULL, NULL);
}

void stream_count(int server, int count)
{
	unsigned long long sequence = info_of(server).sequence;
	char text[24];

	while (count--) {
		snprintf(text, sizeof(text), "%llu", ++sequence);
		must(stream_append(server, text));
	}
}

int view_select(int fd, unsigned int view, const char *type)
{
	struct emstar_ioc_select args = { .view = view };

	snprintf(args.type, sizeof(args.type), "%s", type);
	return sys(ioctl(fd, EMSTAR_IOC_SELECT, &args));
}

int view_open(const char *path, unsigned int view)
{
	int fd = must(open(path, O_RDONLY | O_NONBLOCK));

	must(view_select(fd, view, ""));
	return fd;
}

long stream_next(int fd)
{
	struct short_record record;

	return read(fd, &record, sizeof(record)) < 0 ? -errno : (long)record.head.sequence;
}

long do_stream_create(struct step *step)
{
	return stream_create(step->text, step->arg, 0);
}

long do_stream_append(struct step *step)
{
	return stream_append(step->fd, step->text);
}
