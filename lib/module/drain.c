// SPDX-License-Identifier: MIT
/*
 * Waits for the answers to the requests that a stopping module has received. Any thread may send
 * an answer, and a request may also end by itself, so a timer asks the kernel.
 */
#include <emstar/log.h>
#include <emstar/timer.h>

#include "dev/keep.h"
#include "module/module.h"

#define LIMIT_DEFAULT EMSTAR_SEC(5)
#define INTERVAL EMSTAR_MS(1)

static int check(struct emstar_event *timer, void *data)
{
	struct emstar_drain *drain = data;

	if (emstar_keep_has_unanswered()) {
		if (emstar_now() < drain->deadline)
			return EMSTAR_RENEW;
		emstar_log(EMSTAR_LOG_WARNING,
			   "stopping with requests unanswered, as $EMSTAR_DRAIN_USEC has passed");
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
