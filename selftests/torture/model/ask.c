// SPDX-License-Identifier: MIT
/* The client's side of requests. */
#include "model.h"

#define BATCH 8
#define SHORT_BLOB 200

/* Comes before a call that would give a borrower an edge. Returns what judges a refusal. */
static unsigned int borrow(struct file *file)
{
	if (file->life != my_slot->life) {
		file->lives |= life_bit(my_slot->life);
		file->borrowers_ancestors |= family_ancestors(false);
	}
	return world->changes;
}

static long judged(long result, struct file *file, unsigned int changes)
{
	if (result == -EDEADLK) {
		check(file->life != my_slot->life, "the opener of a file was refused its use");
		graph_check_refusal(file, true, changes);
	}
	return result;
}

static bool has_replies(const struct file *file)
{
	return name_of(file->name).kind == EMSTAR_KIND_REQUEST;
}

static void check_reply(const struct file *file, uint32_t id, const void *reply, uint32_t len)
{
	check(has_replies(file) ? blob_check(reply, len, "a reply")->id == id : !len,
	      "request %u got the reply to another", id);
}

static int64_t any_deadline(void)
{
	return one_in(2) ? now() + MS(below(100)) : 0;
}

void act_write(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	struct blob *request = fate_new(buffer, BLOB_MAX);
	unsigned int changes = borrow(file), outcome = 0;
	long result = judged(sys(write(fd_of(file), request, request->len)), file, changes);

	check(result < 0 || result == request->len, "a write was short");
	if (result >= 0 && file->access & O_NONBLOCK) {
		if (one_in(4))
			judged(allow(fsync(fd_of(file)), CLOSE_ERRORS, ECANCELED, EDEADLK, EINTR),
			       file, changes);
		return;
	}
	if (result >= 0 || result == -EDOM)
		outcome = EMSTAR_OUTCOME_DELIVERED | EMSTAR_OUTCOME_ANSWERED;
	else if (result == -ECONNRESET || result == -ETIMEDOUT)
		outcome = EMSTAR_OUTCOME_DELIVERED;
	fate_ended(request->id, result < 0 ? -result : 0, outcome);
}

/* It may be the reply to another thread, or the usage. ECANCELED tells of a writer's death. */
void act_read_answer(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	unsigned int changes = borrow(file);
	long len = allow(read(fd_of(file), buffer, sizeof(buffer)), EDOM, ENODEV, ETIME, ECONNRESET,
			 ETIMEDOUT, ECANCELED, EDEADLK, EAGAIN, EINTR);

	if (judged(len, file, changes) > 0)
		blob_check(buffer, len, "an answer");
}

void act_call(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX], reply[BLOB_MAX];
	struct blob *request = fate_new(buffer, BLOB_MAX);
	struct emstar_ioc_call call = {
		.request = (uintptr_t)request,
		.request_len = request->len,
		.reply = (uintptr_t)reply,
		.reply_size = sizeof(reply),
		.deadline = any_deadline(),
	};
	unsigned int changes = borrow(file);
	long result;

	if (file->access & O_NONBLOCK)
		return;
	while ((result = sys(ioctl(fd_of(file), EMSTAR_IOC_CALL, &call))) == -EINTR) {
		if (call.label && one_in(4))
			allow(ioctl(fd_of(file), EMSTAR_IOC_CANCEL, &call.label), ESTALE);
	}
	check(judged(result, file, changes) == -(long)call.error, "a call gave two errors");
	check((call.error != ETIME && call.error != ETIMEDOUT) || now() >= call.deadline,
	      "a call timed out early");
	fate_ended(request->id, call.error, call.outcome);
	if (call.outcome & EMSTAR_OUTCOME_ANSWERED)
		check_reply(file, request->id, reply, call.reply_len);
}

static int submit_batch(struct file *file)
{
	_Alignas(struct blob) char buffers[BATCH][SHORT_BLOB];
	struct emstar_ioc_submission entries[BATCH];
	struct emstar_ioc_batch batch = { (uintptr_t)entries, 1 + below(BATCH), below(2) };
	unsigned int changes = borrow(file);
	long sent;

	for (uint32_t i = 0; i < batch.nr_entries; i++) {
		struct blob *request = fate_new(buffers[i], SHORT_BLOB);

		entries[i] = (struct emstar_ioc_submission){
			.data = (uintptr_t)request,
			.len = request->len,
			.deadline = one_in(4) ? any_deadline() : 0,
			.cookie = request->id,
		};
	}
	sent = judged(sys(ioctl(fd_of(file), EMSTAR_IOC_SUBMIT, &batch)), file, changes);
	for (uint32_t i = sent < 0 ? 0 : sent; i < batch.nr_entries; i++)
		fate_ended(entries[i].cookie, sent < 0 ? -sent : EAGAIN, 0);
	if (sent <= 0)
		return 0;

	file->uncollected += sent;
	if (one_in(8))
		allow(ioctl(fd_of(file), EMSTAR_IOC_CANCEL, &entries[below(sent)].label), ESTALE);
	return sent;
}

/* Now and then it fills the connection. */
void act_submit(struct file *file)
{
	int flood = one_in(1000) ? EMSTAR_FLIGHT_REQUESTS : 0, sent;

	do
		sent = submit_batch(file);
	while (sent && (flood -= sent) > 0);
}

static long collect(struct file *file, uint32_t max, uint32_t flags)
{
	_Alignas(struct emstar_ioc_completion) char buffer[2 * BLOB_MAX];
	struct emstar_ioc_collect args = { (uintptr_t)buffer, sizeof(buffer), max, flags };
	long count = allow(ioctl(fd_of(file), EMSTAR_IOC_COLLECT, &args), EAGAIN, ENODEV, EDEADLK,
			   EINTR);
	const struct emstar_ioc_completion *done = (void *)buffer;

	for (long i = 0; i < count; i++) {
		if (done->outcome & (EMSTAR_OUTCOME_ANSWERED | EMSTAR_OUTCOME_PROGRESS))
			check_reply(file, done->cookie, done + 1, done->len);
		if (!(done->outcome & EMSTAR_OUTCOME_PROGRESS)) {
			fate_ended(done->cookie, done->error, done->outcome);
			file->uncollected--;
		}
		done = (const void *)done + EMSTAR_PACKED_SIZE(*done, done->len);
	}
	return count;
}

void act_collect(struct file *file)
{
	bool waits = one_in(file->uncollected > 0 ? 5 : 50);
	unsigned int changes = waits ? borrow(file) : 0;

	if (waits)
		wait_begin(file, POLLPRI | POLLRDHUP);
	judged(collect(file, below(2) * below(BATCH), waits ? 0 : EMSTAR_IOC_NOWAIT), file,
	       changes);
}

/* For a file that no other thread is using. */
void check_all_complete(struct file *file)
{
	long count;

	if (file->is_server || !(file->access & O_RDWR) || file->shared)
		return;
	act_end(file);
	while ((count = collect(file, 0, 0)) > 0)
		continue;
	check(count == -ENODEV, "collecting on an ended connection gave %s", error_name(count));
	check(!file->uncollected || file->shared, "%d requests never completed", file->uncollected);
}
