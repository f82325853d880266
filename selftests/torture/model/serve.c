// SPDX-License-Identifier: MIT
/* The server's side of requests. Some get reports, some two replies, and some none. */
#include "model.h"

#define BATCH 16
#define MAX_REPLIES (3 * BATCH)

struct replies {
	struct emstar_ioc_reply entries[MAX_REPLIES];
	uint32_t ids[MAX_REPLIES];
	uint32_t count;
	_Alignas(struct blob) char data[BATCH][BLOB_MAX];
};

static void add_reply(struct replies *replies, uint32_t id, struct emstar_ioc_reply reply)
{
	replies->ids[replies->count] = id;
	replies->entries[replies->count++] = reply;
}

static void answer(const struct file *file, const struct emstar_ioc_message *message,
		   struct replies *replies, void *data)
{
	const struct blob *request = blob_check(message + 1, message->len, "a request");
	struct emstar_ioc_reply reply = { .label = message->label, .flags = EMSTAR_REPLY_PROGRESS };

	fate_received(request->id);
	check(message->pid == request->pid, "a request of %d came from %d", request->pid,
	      message->pid);
	if (name_of(file->name).kind == EMSTAR_KIND_REQUEST) {
		reply.data = (uintptr_t)data;
		reply.len = blob_fill(data, request->id, BLOB_MAX);
	}
	if (one_in(10))
		add_reply(replies, request->id, reply);
	if (one_in(20))
		return;

	reply.flags = 0;
	reply.error = fate_error(request->id);
	add_reply(replies, request->id, reply);
	if (one_in(10))
		add_reply(replies, request->id, reply);
}

/* Sends @replies, and makes new ones for what it receives. Returns whether there are any. */
static bool serve_once(struct file *file, struct replies *replies, bool receives)
{
	_Alignas(struct emstar_ioc_message) char buffer[2 * BLOB_MAX];
	const struct emstar_ioc_message *message = (void *)buffer;
	struct emstar_ioc_serve args = {
		.replies = (uintptr_t)replies->entries,
		.nr_replies = replies->count,
		.buffer = (uintptr_t)buffer,
		.size = receives ? sizeof(buffer) : 0,
		.max = 1 + below(BATCH),
		.flags = one_in(100) ? 0 : EMSTAR_IOC_NOWAIT,
	};
	long count;

	if (!args.flags)
		wait_begin(file, POLLIN);
	count = allow(ioctl(fd_of(file), EMSTAR_IOC_SERVE, &args), EAGAIN, EINTR, EPERM, ENODEV);
	my_thread->events = 0;

	for (uint32_t i = 0; count >= 0 && i < replies->count; i++) {
		const struct emstar_ioc_reply *reply = &replies->entries[i];

		check(!reply->result || reply->result == ESTALE, "a reply gave %u", reply->result);
		if (!reply->result && !reply->flags)
			fate_answered(replies->ids[i]);
	}

	replies->count = 0;
	for (long i = 0; i < count; i++) {
		if (message->type == EMSTAR_MESSAGE_REQUEST)
			answer(file, message, replies, replies->data[i]);
		message = (const void *)message + EMSTAR_PACKED_SIZE(*message, message->len);
	}
	return replies->count;
}

void act_serve(struct file *file)
{
	struct replies replies;

	replies.count = 0;
	for (bool receives = true; serve_once(file, &replies, receives); receives = one_in(2))
		continue;
}
