// SPDX-License-Identifier: MIT
/* Tap events, which get a device's requests and outcomes and reconnect when its server restarts. */
#include <errno.h>
#include <poll.h>

#include <emstar/tap.h>

#include "base/opts.h"
#include "service/kind.h"
#include "service/link.h"

struct tap {
	struct emstar_link link;
	emstar_tap_fn handler;
	bool is_added;
	struct emstar_link_counts start; /* of a device that refused the tap as it was added */
	uint64_t missed; /* entries from before the present tap, until its first one reports them */
	uint64_t lost; /* all but those that the kernel counts for the present tap */
};

#define to_tap(ptr) emstar_container_of(ptr, struct tap, link)

/* Only the requests that came after the event was added count. */
static void count_missed(struct emstar_link *link)
{
	struct tap *tap = to_tap(link);
	uint64_t earlier = link->info->instance == tap->start.instance ? tap->start.requests : 0;

	if (!tap->is_added)
		return;
	tap->missed = 2 * (emstar_client_get_untapped(link->client) - earlier);
	tap->lost += tap->missed;
}

static void deliver(struct tap *tap, struct emstar_tap_entry entry)
{
	struct emstar_event *event = tap->link.event;

	entry.lost += tap->missed;
	tap->missed = 0;
	emstar_apply_verdict(event, tap->handler(event, &entry, emstar_event_get_data(event)));
}

/* One batch in a round, so that a flood starves no other event */
static void take_batch(struct emstar_link *link, uint32_t revents)
{
	const struct emstar_tap_entry *entry;
	int err;

	do {
		err = emstar_client_next_tap_entry(link->client, &entry);
		if (!err)
			deliver(to_tap(link), *entry);
	} while (!err && emstar_should_continue(link->event) &&
		 emstar_client_has_tap_entry(link->client));

	if (err && err != -EAGAIN) {
		to_tap(link)->lost += emstar_client_get_info(link->client)->lost;
		emstar_link_disconnect(link, err);
	}
}

static const struct emstar_link_ops tap_ops = {
	.access = EMSTAR_ACCESS_READ,
	.events = POLLIN,
	.ready = take_batch,
	.opened = count_missed,
};

static int tap_init(struct emstar_event *event, void *state, const void *arg)
{
	const struct emstar_tap_opts *opts = arg;
	struct tap *tap = state;
	int err;

	tap->handler = opts->handler;
	err = emstar_link_init(&tap->link, event, &tap_ops,
			       EMSTAR_OPTS(link, .name = opts->name, .report = opts->report),
			       EMSTAR_OPTS(client, .flags = EMSTAR_CLIENT_TAP,
					   .request_schema = opts->request_schema,
					   .reply_schema = opts->reply_schema));
	if (!err && tap->link.error && tap->link.error != -ENOENT)
		tap->start = emstar_link_look_up(&tap->link);
	tap->is_added = true;
	return err;
}

static void tap_destroy(struct emstar_event *event, void *state)
{
	struct tap *tap = state;

	emstar_link_destroy(&tap->link);
}

static void tap_release(void *state)
{
	struct tap *tap = state;

	emstar_link_release(&tap->link);
}

static const struct emstar_event_kind tap_kind = {
	.size = sizeof(tap_kind),
	.name = "tap",
	.state_size = sizeof(struct tap),
	.init = tap_init,
	.destroy = tap_destroy,
	.release = tap_release,
};

int emstar_tap_add(struct emstar_loop *loop, const struct emstar_tap_opts *given,
		   struct emstar_event **ref)
{
	struct emstar_tap_opts opts;
	int err = emstar_opts_read(&opts, given);

	if (err)
		return err;
	if (!opts.handler)
		return -EINVAL;
	return emstar_kind_add(loop, &tap_kind, opts.name, opts.event, &opts, opts.data, ref);
}

uint64_t emstar_tap_get_lost(const struct emstar_event *event)
{
	const struct tap *tap = emstar_composite_get_state(event, &tap_kind);

	if (!tap)
		return 0;
	return tap->lost + (tap->link.client ? emstar_client_get_info(tap->link.client)->lost : 0);
}
