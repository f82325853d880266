// SPDX-License-Identifier: MIT
#include <errno.h>

#include <emstar/explain.h>
#include <emstar/log.h>

#include "service/kind.h"

/* Add a composite that is named after its device, unless the user has named it. */
int emstar_kind_add(struct emstar_loop *loop, const struct emstar_kind *kind, const char *device,
		    struct emstar_event_opts event, const void *opts, void *data,
		    struct emstar_event **ref)
{
	if (!device || !*device)
		return -EINVAL;
	if (!event.name)
		event.name = device;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = event, .kind = kind,
						.arg = opts, .data = data),
				    ref);
}

/* The error of a method for which emstar_composite_get_state() gave NULL. */
int emstar_kind_mismatch(const struct emstar_event *event)
{
	return emstar_event_is_alive(event) ? -EINVAL : -ENOENT;
}

/* Act on what a user's handler returned. Returns whether the event lives on. */
bool emstar_obey(struct emstar_event *event, int verdict)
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

void emstar_log_failure(const char *device, uint32_t action, int error)
{
	char text[EMSTAR_EXPLAIN_SIZE];

	emstar_explain(EMSTAR_OPTS(explain, .name = device, .action = action, .error = error), text,
		       sizeof(text));
	emstar_log(EMSTAR_LOG_ERROR, "%s", text);
}
