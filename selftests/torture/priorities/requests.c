// SPDX-License-Identifier: MIT
/* The steps that send requests, and those that end one request or one connection. */
#include "priorities.h"

static struct closing {
	struct process *process;
	int fd;
} closings[NR_REQUESTS + 2 * NR_DEVICES];
static int nr_closings;

void close_later(struct process *process, int fd)
{
	closings[nr_closings++] = (struct closing){ process, fd };
}

/* close() reports how a non-blocking write ended, which may be any error. */
void close_now(void)
{
	while (nr_closings) {
		struct closing *next = &closings[--nr_closings];

		if (next->process)
			peer_close(&next->process->threads->peer, next->fd);
		else
			close(next->fd);
	}
}

static bool is_blocking(const struct request *request)
{
	return request->mode == CALLED || request->mode == WRITTEN;
}

static bool share_a_connection(const struct request *one, const struct request *other)
{
	return one->device && one->sender && one->sender->process == other->sender->process &&
	       one->fd == other->fd;
}

void request_ended(struct request *request)
{
	request->device = NULL;
	request->follows_sender = false;
	if (!request->sender)
		return;
	if (is_blocking(request)) {
		peer_finish(&request->sender->peer);
		request->sender->is_blocked = false;
	}
	for_each(other, requests) if (share_a_connection(other, request)) return;
	close_later(request->sender->process, request->fd);
}

/* In these two, @label is the deadline. */
static long do_submit(struct step *step)
{
	struct emstar_ioc_submission entry = { (uintptr_t)step->text, strlen(step->text),
					       .deadline = (int64_t)step->label };
	int count = flight_submit(step->fd, &entry, 1, 0);

	step->label = entry.label;
	return count;
}

static long do_call_until(struct step *step)
{
	struct emstar_ioc_call call = { .request = (uintptr_t)step->text,
					.request_len = strlen(step->text),
					.deadline = (int64_t)step->label };

	return sys(ioctl(step->fd, EMSTAR_IOC_CALL, &call));
}

/* A file has only one write at a time, so only calls and submissions share one. */
static int find_connection(struct process *process, struct device *device, enum mode mode)
{
	for_each(other, requests) if (other->device == device && mode <= CALLED &&
				      other->mode <= CALLED && other->sender->process == process &&
				      one_in(2)) return other->fd;
	return must(peer_open(&process->threads->peer, device->name,
			      O_RDWR | (mode == POSTED ? O_NONBLOCK : 0)));
}

static struct request *free_slot(void)
{
	for_each(request, requests) if (!request->device) return request;
	return NULL;
}

/* A request is one letter, which names its slot. Returns NULL if it cannot be sent. */
static struct request *send_from(struct thread *sender, struct device *device, enum mode mode,
				 int64_t deadline)
{
	struct request *request = free_slot();
	struct step step = { do_write, .label = deadline };

	if (!request || !device->exists || !sender->peer.pid || sender->is_blocked)
		return NULL;
	if (sender == sender->process->threads && mode != POSTED)
		mode = SUBMITTED;
	if (mode <= CALLED)
		step.run = mode == CALLED ? do_call_until : do_submit;
	step.fd = find_connection(sender->process, device, mode);
	step.text[0] = (char)('a' + (request - requests));
	*request = (struct request){
		device, mode, sender, step.fd, own_priority(sender), inherits(sender),
	};

	peer_send(&sender->peer, &step);
	sender->is_blocked = is_blocking(request);
	if (!sender->is_blocked) {
		must(peer_finish(&sender->peer));
		request->label = sender->peer.last.label;
	}
	return request;
}

/* Of the servers' threads, those that inherit send the most. */
static struct request *send_any(enum mode mode, int64_t deadline)
{
	struct device *device = &one_of(devices), *served = &one_of(devices);
	struct thread *sender = idle_thread(&processes[below(device->level * PER_LEVEL)]);

	if (served->level < device->level && served->inheritor)
		sender = served->inheritor;
	return send_from(sender, device, mode, deadline);
}

bool step_send(void)
{
	return send_any(below(INTERRUPTED), 0);
}

/* The links are made from the far end, so that the last request must raise all three servers. */
bool step_send_chain(void)
{
	struct device *device = &devices[NR_DEVICES - 1 - below(PER_LEVEL)];
	struct thread *last = device->inheritor,
		      *client = idle_thread(&processes[below(PER_LEVEL)]);
	int before;

	while (device->level > 1) {
		struct device *caller =
			&devices[(device->level - 2) * PER_LEVEL + below(PER_LEVEL)];

		if (!last || !caller->inheritor ||
		    !send_from(caller->inheritor, device, below(INTERRUPTED), 0))
			return false;
		check_priorities("a link of a chain");
		device = caller;
	}
	before = last->checked;
	if (!send_from(client, device, below(INTERRUPTED), 0))
		return false;
	check_priorities("the head of a chain");
	return last->checked > before;
}

static bool receive_from(struct device *device)
{
	struct peer *server;
	struct request *request;

	if (!device->owner)
		return false;
	server = &idle_thread(device->owner)->peer;
	if (peer_do(server, do_receive, device->fd, EMSTAR_IOC_NOWAIT) == -EAGAIN)
		return false;
	must(server->last.result);
	request = &requests[server->last.message.text[0] - 'a'];
	check(request->device == device && !request->is_received, "an ended request was received");
	request->is_received = true;
	request->label = server->last.message.head.label;
	return true;
}

static struct request *any_request(void)
{
	struct request *request = &one_of(requests);

	return request->device ? request : NULL;
}

bool step_receive(void)
{
	struct request *request = any_request();

	return request && receive_from(request->device);
}

bool step_answer(void)
{
	struct request *request = any_request();

	if (!request || !request->device->owner)
		return false;
	while (!request->is_received)
		check(receive_from(request->device), "a queued request cannot be received");
	must(process_do(request->device->owner, do_reply, request->device->fd, one_in(2) ? EIO : 0,
			request->label));
	request_ended(request);
	return true;
}

static long do_cancel(struct step *step)
{
	return flight_cancel(step->fd, step->label);
}

bool step_cancel(void)
{
	struct request *request = any_request();

	if (!request || request->mode != SUBMITTED)
		return false;
	must(process_do(request->sender->process, do_cancel, request->fd, 0, request->label));
	request_ended(request);
	return true;
}

/* A call that has been received stays in flight, and so goes on lending its priority. */
bool step_signal(void)
{
	struct request *request = any_request();
	struct thread *sender;

	if (!request || !is_blocking(request) || (request->mode == WRITTEN && request->is_received))
		return false;
	sender = request->sender;
	must(tgkill(sender->process->threads->peer.pid, sender->peer.pid, INTERRUPT));
	check(peer_finish(&sender->peer) == -EINTR, "a signal did not interrupt a request");
	sender->is_blocked = false;
	request->mode = INTERRUPTED;
	if (!request->is_received)
		request_ended(request);
	return true;
}

bool step_expire(void)
{
	int64_t deadline = now() + MS(below(one_in(4) ? 400 : 60));
	struct request *request = send_any(one_in(2) ? SUBMITTED : CALLED, deadline);

	if (!request)
		return false;
	if (check_priorities_before(deadline) && one_in(2))
		receive_from(request->device);
	request_ended(request);
	return true;
}

bool step_disconnect(void)
{
	struct request *request = any_request();

	if (!request || !request->sender)
		return false;
	must(process_do(request->sender->process, do_ioctl, request->fd, EMSTAR_IOC_DISCONNECT));
	for_each(other, requests) if (share_a_connection(other, request)) request_ended(other);
	return true;
}

/* Closing would wait for a write, and would not end the file under a blocked thread. */
bool step_close(void)
{
	struct request *request = any_request();

	if (!request || request->mode == POSTED)
		return false;
	for_each(other, requests) if (share_a_connection(other, request) &&
				      is_blocking(other)) return false;
	for_each(other, requests) if (share_a_connection(other, request)) request_ended(other);
	close_now();
	return true;
}
