// SPDX-License-Identifier: MIT
/* What a client sends: blocking calls and submitted requests. */
#include <sys/param.h>

#include "dev/client.h"

/* The most submissions in one system call. They go on the stack, which may be a task's. */
#define CHUNK 128

static int64_t deadline_after(int64_t timeout)
{
	return timeout ? emstar_time_add(emstar_now(), timeout) : 0;
}

static uint32_t result_flags(uint32_t outcome)
{
	return (outcome & EMSTAR_OUTCOME_DELIVERED ? EMSTAR_RESULT_DELIVERED : 0) |
	       (outcome & EMSTAR_OUTCOME_ANSWERED ? EMSTAR_RESULT_ANSWERED : 0) |
	       (outcome & EMSTAR_OUTCOME_PROGRESS ? EMSTAR_RESULT_PROGRESS : 0);
}

static int make_call(int fd, struct emstar_ioc_call *call, int64_t timeout)
{
	int err;

	if (timeout < 0)
		return -EINVAL;
	call->deadline = deadline_after(timeout);
	/* After a signal, *call holds the deadline and the label that let the retry resume it. */
	do
		err = emstar_ioctl(fd, EMSTAR_IOC_CALL, call);
	while (err == -EINTR);
	return err;
}

int emstar_client_call(struct emstar_client *client, const void *request, size_t len,
		       int64_t timeout, struct emstar_result *result)
{
	bool wants_reply = result && client->device.info.kind == EMSTAR_REQUEST;
	struct emstar_ioc_call call = {
		.request = (uintptr_t)request,
		.request_len = emstar_abi_len(len),
		.reply = wants_reply ? (uintptr_t)client->data : 0,
		.reply_size = wants_reply ? client->size : 0,
	};
	int err = make_call(client->fd, &call, timeout);

	if (!result)
		return err;
	*result = (struct emstar_result){
		.error = call.outcome & EMSTAR_OUTCOME_ANSWERED && call.error ? -(int)call.error :
										err,
		.flags = result_flags(call.outcome),
		.data = "",
	};
	if (call.reply_len && call.reply_len <= call.reply_size) {
		client->data[call.reply_len] = '\0';
		result->data = client->data;
		result->len = call.reply_len;
	}
	return err;
}

static int submit_chunk(int fd, struct emstar_submission *submissions, unsigned int count)
{
	struct emstar_ioc_submission entries[CHUNK];
	struct emstar_ioc_batch batch = {
		.entries = (uintptr_t)entries,
		.nr_entries = count,
		.flags = EMSTAR_IOC_NOWAIT,
	};
	int taken;

	for (unsigned int i = 0; i < count; i++)
		entries[i] = (struct emstar_ioc_submission){
			.data = (uintptr_t)submissions[i].request,
			.len = emstar_abi_len(submissions[i].len),
			.deadline = submissions[i].deadline,
			.cookie = submissions[i].me.value,
		};
	taken = emstar_ioctl(fd, EMSTAR_IOC_SUBMIT, &batch);
	for (unsigned int i = 0; i < count && (int)i < taken; i++)
		submissions[i].you.value = entries[i].label;
	return taken;
}

int emstar_client_submit_many(struct emstar_client *client, struct emstar_submission *submissions,
			      size_t count)
{
	int sent = 0, taken = CHUNK;

	for (size_t i = 0; i < count; i++)
		submissions[i].you = EMSTAR_LABEL_NIL;
	if (!client->results.data)
		return -EBADF;
	if (count > EMSTAR_BATCH_MAX)
		return -E2BIG;

	for (; (size_t)sent < count && taken == CHUNK; sent += taken) {
		taken = submit_chunk(client->fd, submissions + sent, MIN(count - sent, CHUNK));
		if (taken < 0)
			return sent ?: taken;
	}
	return sent;
}

int emstar_client_submit(struct emstar_client *client, const void *request, size_t len,
			 int64_t timeout, struct emstar_label me, struct emstar_label *you)
{
	struct emstar_submission submission = { .request = request, .len = len, .me = me };
	int sent = -EINVAL;

	if (timeout >= 0) {
		submission.deadline = deadline_after(timeout);
		sent = emstar_client_submit_many(client, &submission, 1);
	}
	if (you)
		*you = submission.you;
	return sent < 0 ? sent : 0;
}

int emstar_client_cancel(struct emstar_client *client, struct emstar_label you)
{
	if (!client->results.data)
		return -ESTALE;
	return emstar_ioctl(client->fd, EMSTAR_IOC_CANCEL, &you.value);
}

static int collect(struct emstar_client *client)
{
	struct emstar_ioc_collect collect = {
		.buffer = (uintptr_t)client->results.data,
		.size = client->results.size,
		.flags = EMSTAR_IOC_NOWAIT,
	};
	int count;

	if (!client->results.data)
		return -EBADF;
	count = emstar_ioctl(client->fd, EMSTAR_IOC_COLLECT, &collect);
	if (count < 0)
		return count;
	emstar_inbox_filled(&client->results, count);
	return 0;
}

int emstar_client_next_result(struct emstar_client *client, struct emstar_label *me,
			      struct emstar_label *you, struct emstar_result *result)
{
	int err = client->results.count ? 0 : collect(client);
	const struct emstar_ioc_completion *done;

	if (err)
		return err;
	done = emstar_inbox_header(&client->results);
	if (me)
		me->value = done->cookie;
	if (you)
		you->value = done->label;
	*result = (struct emstar_result){
		.error = -(int)done->error,
		.flags = result_flags(done->outcome),
		.data = emstar_inbox_take(&client->results, sizeof(*done), done->len),
		.len = done->len,
	};
	return 0;
}

bool emstar_client_has_result(const struct emstar_client *client)
{
	return client->results.count;
}
