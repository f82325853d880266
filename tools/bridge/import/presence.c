// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "cli/output.h"
#include "device.h"
#include "presence.h"

/*
 * A broker that is stopping sends every will, and so does one to which the exporter connects anew.
 * So a will takes effect only after this delay and two round trips, in which either would show.
 */
#define WILL_DELAY EMSTAR_MS(250)

static void set_has_node(struct importer *importer, bool has_node)
{
	importer->has_node = has_node;
	health_touch(&importer->bridge.health);
}

/* A session that was open cannot go on, since the exporter takes the devices to be shown. */
static int on_expiry(struct emstar_event *timer, void *data)
{
	struct importer *importer = data;
	bool was_shown = false;

	set_has_node(importer, false);
	string_map_for_each(import, each, &importer->imports) {
		was_shown |= !!each->server;
		import_hide(each);
	}
	if (was_shown)
		say("the node %s has gone", importer->bridge.node);
	if (importer->session.state == SESSION_OPEN)
		session_reopen_soon(&importer->session);
	return EMSTAR_RENEW;
}

void presence_start(struct importer *importer)
{
	bridge_timer_add(&importer->bridge, on_expiry, importer, &importer->expiry);
}

void presence_confirm(struct importer *importer, int64_t time)
{
	set_has_node(importer, true);
	importer->grace_end = 0;
	timer_set(importer->expiry, MAX(time, importer->grace));
}

void presence_expect(struct importer *importer)
{
	int64_t time = importer->bridge.opts.keepalive;

	if (emstar_timer_is_set(importer->expiry))
		timer_set(importer->expiry,
			  MAX(emstar_timer_get_remaining(importer->expiry), time));
}

void presence_doubt(struct importer *importer, int64_t time)
{
	timer_advance(importer->expiry, time);
}

void presence_note_will(struct importer *importer)
{
	timer_advance(importer->expiry,
		      WILL_DELAY + 2 * MIN(importer->session.round_trip, EMSTAR_SEC(2)));
}

void presence_note_lost_broker(struct importer *importer)
{
	set_has_node(importer, false);
	if (!importer->grace_end)
		importer->grace_end = emstar_time_add(emstar_now(), importer->grace);
	emstar_timer_reset_at(importer->expiry, importer->grace_end);
}
