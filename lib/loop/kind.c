// SPDX-License-Identifier: MIT
#include <errno.h>

#include <emstar/log.h>

#include "loop/kind.h"

/* The error of a method for which emstar_composite_get_state() gave NULL. */
int emstar_kind_mismatch(const struct emstar_event *event)
{
	return emstar_event_is_alive(event) ? -EINVAL : -ENOENT;
}

/* Ends the event unless its handler returned EMSTAR_RENEW. Returns whether it is still alive. */
bool emstar_apply_verdict(struct emstar_event *event, int verdict)
{
	if (verdict == EMSTAR_RENEW || !emstar_event_is_alive(event))
		return emstar_event_is_alive(event);
	if (verdict != EMSTAR_DONE)
		emstar_log(EMSTAR_LOG_ERROR,
			   "%s: ended, as its handler returned %d, which is not a verdict",
			   emstar_event_get_name(event), verdict);
	emstar_event_destroy(event);
	return false;
}
