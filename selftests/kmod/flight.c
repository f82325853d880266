// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "flight.h"

static char zeros[EMSTAR_SIZE_DEFAULT];

int flight_submit(int fd, struct emstar_ioc_submission *entries, int count, unsigned int flags)
{
	struct emstar_ioc_batch batch = { (uintptr_t)entries, count, flags };

	return sys(ioctl(fd, EMSTAR_IOC_SUBMIT, &batch));
}

int flight_collect(int fd, void *buffer, size_t size, int max, unsigned int flags)
{
	struct emstar_ioc_collect args = { (uintptr_t)buffer, size, max, flags };

	return sys(ioctl(fd, EMSTAR_IOC_COLLECT, &args));
}

int flight_cancel(int fd, uint64_t label)
{
	return sys(ioctl(fd, EMSTAR_IOC_CANCEL, &label));
}

uint64_t flight_send(int fd, const char *text)
{
	struct emstar_ioc_submission entry = { .data = (uintptr_t)text, .len = strlen(text) };

	must(flight_submit(fd, &entry, 1, EMSTAR_IOC_NOWAIT));
	return entry.label;
}

int flight_fill(int fd, int count, size_t len)
{
	static struct emstar_ioc_submission entries[EMSTAR_BATCH_MAX];

	for (int i = 0; i < count; i++)
		entries[i] = (struct emstar_ioc_submission){ .data = (uintptr_t)zeros, .len = len };
	return flight_submit(fd, entries, count, EMSTAR_IOC_NOWAIT);
}

static struct completion next_completion(int fd, unsigned int flags)
{
	struct completion done = {};
	int count = flight_collect(fd, &done, sizeof(done), 1, flags);

	if (count != -EAGAIN)
		must(count);
	return done;
}

struct completion flight_await(int fd)
{
	return next_completion(fd, 0);
}

struct completion flight_take(int fd)
{
	return next_completion(fd, EMSTAR_IOC_NOWAIT);
}

long do_flight_send(struct step *step)
{
	struct emstar_ioc_submission entry = {};
	int count = flight_submit(step->fd, &entry, 1, step->arg);

	step->label = entry.label;
	return count;
}

long do_flight_collect(struct step *step)
{
	struct completion done = {};
	int count = flight_collect(step->fd, &done, sizeof(done), 1, step->arg);

	step->label = done.head.label;
	return count;
}

static long do_create(struct step *step)
{
	struct emstar_ioc_create args = {
		.kind = step->label,
		.flags = step->arg,
		.mode = 0666,
		.timeout = LONG_TIMEOUT,
	};

	return create_with("dev", args);
}

void remote_start(struct remote *remote, unsigned int kind, unsigned int flags)
{
	peer_fork(&remote->peer);
	remote->fd = must(peer_do(&remote->peer, do_create, .arg = flags, .label = kind));
}

static struct message next_message(struct remote *remote, unsigned int flags)
{
	int count = peer_do(&remote->peer, do_receive, remote->fd, flags);

	if (count != -EAGAIN)
		must(count);
	return remote->peer.last.message;
}

struct message remote_await(struct remote *remote)
{
	return next_message(remote, 0);
}

struct message remote_take(struct remote *remote)
{
	return next_message(remote, EMSTAR_IOC_NOWAIT);
}

static int send_reply(int server, struct emstar_ioc_reply entry)
{
	struct emstar_ioc_serve args = { .replies = (uintptr_t)&entry, .nr_replies = 1 };

	return serve(server, args) ?: -(int)entry.result;
}

static long do_report(struct step *step)
{
	struct emstar_ioc_reply entry = {
		.label = step->label,
		.data = (uintptr_t)step->text,
		.len = strlen(step->text),
		.flags = EMSTAR_REPLY_PROGRESS,
	};

	return send_reply(step->fd, entry);
}

static long do_reply_zeros(struct step *step)
{
	struct emstar_ioc_reply entry = {
		.label = step->label,
		.data = (uintptr_t)zeros,
		.len = step->message.head.len,
		.flags = step->arg,
	};

	return send_reply(step->fd, entry);
}

static int do_with_text(struct remote *remote, struct step step, const char *text)
{
	snprintf(step.text, sizeof(step.text), "%s", text);
	peer_send(&remote->peer, &step);
	return peer_finish(&remote->peer);
}

int remote_reply(struct remote *remote, uint64_t label, unsigned int error, const char *text)
{
	return do_with_text(remote, (struct step){ do_reply, remote->fd, error, label }, text);
}

int remote_report(struct remote *remote, uint64_t label, const char *text)
{
	return do_with_text(remote, (struct step){ do_report, remote->fd, 0, label }, text);
}

int remote_reply_zeros(struct remote *remote, uint64_t label, size_t len, unsigned int flags)
{
	return peer_do(&remote->peer, do_reply_zeros, remote->fd, flags, label,
		       .message.head.len = len);
}

void *flight_share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(memory == MAP_FAILED ? -1 : 0);
	return memory;
}
