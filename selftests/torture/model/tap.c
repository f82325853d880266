// SPDX-License-Identifier: MIT
/* Each thread may have a tap, which it reads now and then and settles when it has done with it. */
#include "kmod/taps.h"
#include "model.h"

/* How many of the latest requests are remembered. The outcomes of older ones are not checked. */
#define WINDOW 2048

struct tap {
	/* The process that opened it. A child inherits the fd, and must leave it alone. */
	pid_t opener;
	int fd;
	bool has_replies, is_lazy;
	uint64_t untapped, last_entry, last_request, lost;
	int64_t last_time;
	/* By the number of a request: its id, until it has had its outcome */
	uint32_t pending[WINDOW];
	long nr_pending;
};

static _Thread_local struct tap tap;

static void check_request(const struct emstar_ioc_tap_entry *entry, uint32_t len)
{
	const struct blob *request = blob_check(entry + 1, len, "a tapped request");

	check(entry->request > tap.last_request &&
		      (tap.lost || entry->request == tap.last_request + 1),
	      "a tap skipped or repeated a request");
	check(entry->pid == request->pid, "a tap named the wrong sender");
	tap.last_request = entry->request;
	tap.pending[entry->request % WINDOW] = request->id;
	tap.nr_pending++;
}

static void check_outcome(const struct emstar_ioc_tap_entry *entry, uint32_t len)
{
	uint32_t *id = &tap.pending[entry->request % WINDOW];

	check(entry->request > tap.untapped, "a tap got the outcome of an earlier request");
	tap.nr_pending--;
	if (tap.lost || entry->request + WINDOW <= tap.last_request)
		return;
	check(*id, "a tap got an outcome twice, or without its request");
	fate_tapped(*id, entry->error, entry->outcome);
	if (tap.has_replies && entry->outcome & EMSTAR_OUTCOME_ANSWERED)
		check(blob_check(entry + 1, len, "a tapped reply")->id == *id,
		      "a tap got the reply to another request");
	else
		check(!len, "a tap got a reply that no one sent");
	*id = 0;
	world->tapped_outcomes++;
}

static void check_entry(const struct emstar_ioc_record *record)
{
	const struct emstar_ioc_tap_entry *entry = (const void *)(record + 1);

	check(record->sequence > tap.last_entry && record->time >= tap.last_time,
	      "a tap's entries are out of order");
	tap.lost += record->sequence - tap.last_entry - 1;
	tap.last_entry = record->sequence;
	tap.last_time = record->time;
	if (entry->type == EMSTAR_ENTRY_REQUEST)
		check_request(entry, record->len - sizeof(*entry));
	else
		check_outcome(entry, record->len - sizeof(*entry));
}

/* Returns -EAGAIN or -ENODEV. */
static long drain(void)
{
	_Alignas(struct emstar_ioc_record) char buffer[2 * BLOB_MAX];
	const struct emstar_ioc_record *record;
	long len;

	while ((len = allow(read(tap.fd, buffer, sizeof(buffer)), EAGAIN, ENODEV)) > 0) {
		for (long at = 0; at < len; at += EMSTAR_PACKED_SIZE(*record, record->len)) {
			record = (const void *)(buffer + at);
			check_entry(record);
		}
		score->operations++;
	}
	return len;
}

static void finish(void)
{
	bool device_has_ended = ready(tap.fd, POLLRDHUP) & POLLRDHUP;
	uint64_t lost;

	allow(ioctl(tap.fd, EMSTAR_IOC_DISCONNECT, 0));
	check(drain() == -ENODEV, "a tap went on after its end");
	lost = info_of(tap.fd).lost;
	check(lost >= tap.lost, "a tap did not count a gap");
	if (device_has_ended) {
		check(lost || !tap.nr_pending, "a tapped request never had an outcome");
		check((tap.last_entry + lost - tap.lost) % 2 == 0,
		      "a tap's entries and losses are not two for each request");
	}
	close(tap.fd);
	tap.opener = 0;
}

static void begin(void)
{
	struct name name = name_of(below(NR_NAMES));
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", name.directory, name.base);
	fd = allow(open(path, EMSTAR_O_TAP | O_NONBLOCK | O_CLOEXEC), ENOENT, ENODEV, EBUSY,
		   EMEDIUMTYPE);
	check(fd != -EMEDIUMTYPE || name.kind == EMSTAR_KIND_FRAMES, "a device refused a tap");
	if (fd < 0)
		return;
	tap = (struct tap){
		.opener = getpid(),
		.fd = fd,
		.has_replies = name.kind == EMSTAR_KIND_REQUEST,
		.is_lazy = one_in(4),
		.untapped = info_of(fd).untapped,
	};
	tap.last_request = tap.untapped;
}

/* A lazy tap is read only when it is finished, so a flood makes it lose entries. */
void act_tap(struct file *none)
{
	if (tap.opener != getpid())
		begin();
	else if (one_in(50) || ready(tap.fd, POLLRDHUP) & POLLRDHUP)
		finish();
	else if (!tap.is_lazy)
		drain();
	score->operations++;
}
