/* SPDX-License-Identifier: MIT */
/* What the kinds of device event have in common. */
#ifndef EMSTAR_SERVICE_KIND_H
#define EMSTAR_SERVICE_KIND_H

#include "loop/kind.h"

/* The event options for a child that sends its parent's queued output, even during a pause. */
#define EMSTAR_OUTPUT_OF(event)                                       \
	{                                                             \
		.parent = (event), .flags = EMSTAR_EVENT_IGNORE_PAUSE \
	}

int emstar_kind_add(struct emstar_loop *loop, const struct emstar_event_kind *kind,
		    const char *device, struct emstar_event_opts event, const void *opts,
		    void *data, struct emstar_event **ref);
bool emstar_should_continue(const struct emstar_event *event);
void emstar_status_refresh(struct emstar_event *event);
int emstar_log_bad_options(const char *device, int error, const char *cause);
void emstar_log_failure(const char *device, uint32_t action, int error);

#endif
