// SPDX-License-Identifier: MIT
#include <errno.h>

#include <emstar/explain.h>
#include <emstar/log.h>

#include "service/kind.h"

/* Add a composite that is named after its device, unless the user has named it. */
int emstar_kind_add(struct emstar_loop *loop, const struct emstar_event_kind *kind,
		    const char *device, struct emstar_event_opts event, const void *opts,
		    void *data, struct emstar_event **ref)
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

/* Call this after a user's handler, which may have ended the event or forked. */
bool emstar_should_continue(const struct emstar_event *event)
{
	return emstar_event_is_alive(event) &&
	       !emstar_loop_is_inherited(emstar_event_get_loop(event));
}

/* Logs why a device cannot be made with the options that were given, and returns @error. */
int emstar_log_bad_options(const char *device, int error, const char *cause)
{
	emstar_log(EMSTAR_LOG_ERROR, "cannot create %s: %s", device ?: "a device", cause);
	return error;
}

void emstar_log_failure(const char *device, uint32_t action, int error)
{
	char text[EMSTAR_EXPLAIN_SIZE];

	emstar_explain(EMSTAR_OPTS(explain, .name = device, .action = action, .error = error), text,
		       sizeof(text));
	emstar_log(EMSTAR_LOG_ERROR, "%s", text);
}
