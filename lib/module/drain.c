// SPDX-License-Identifier: MIT
/*
 * Waits for the answers to the requests that a stopping module has received. Any thread may send
 * an answer, and a request may also end by itself, so a timer asks the kernel.
 */
#include <sys/param.h>

#include <emstar/log.h>
#include <emstar/timer.h>

#include "dev/keep.h"
#include "module/module.h"

#define LIMIT_DEFAULT EMSTAR_SEC(5)
#define INTERVAL EMSTAR_MS(1)

static int check(struct emstar_event *timer, void *data)
{
	struct emstar_drain *drain = data;
	int64_t now = emstar_now();

	if (emstar_keep_has_unanswered()) {
		/* The queued requests need the rest of their time for the next process to start. */
		int64_t limit = emstar_time_add(now, emstar_keep_get_patience());

		drain->give_way = limit == EMSTAR_FOREVER ? limit : MIN(drain->give_way, limit);
		if (now < MIN(drain->deadline, drain->give_way))
			return EMSTAR_RENEW;
		emstar_log(EMSTAR_LOG_WARNING, "stopping with requests unanswered, as %s",
			   now < drain->deadline ?
				   "others have been queued for half of their device's timeout" :
				   "the time for them is up; raise stop-timeout in the system "
				   "file, or $EMSTAR_DRAIN_USEC under systemd");
	}
	drain->done(drain);
	return EMSTAR_DONE;
}

void emstar_drain_start(struct emstar_drain *drain, struct emstar_event *module)
{
	const struct emstar_event_opts event = {
		.name = "(stopping)",
		.parent = module,
		.flags = EMSTAR_EVENT_IGNORE_PAUSE,
	};

	if (emstar_keep_has_unanswered()) {
		drain->give_way = EMSTAR_FOREVER;
		drain->deadline = emstar_time_add(
			emstar_now(), emstar_keep_read_limit("EMSTAR_DRAIN_USEC", LIMIT_DEFAULT));
		if (!emstar_timer_add(emstar_event_get_loop(module),
				      EMSTAR_OPTS(timer, .event = event, .interval = INTERVAL,
						  .handler = check, .data = drain),
				      &drain->timer))
			return;
	}
	drain->done(drain);
}
