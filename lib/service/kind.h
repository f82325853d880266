/* SPDX-License-Identifier: MIT */
/* What the kinds of device event have in common. */
#ifndef EMSTAR_SERVICE_KIND_H
#define EMSTAR_SERVICE_KIND_H

#include <emstar/event.h>

int emstar_kind_add(struct emstar_loop *loop, const struct emstar_kind *kind, const char *device,
		    struct emstar_event_opts event, const void *opts, void *data,
		    struct emstar_event **ref);
int emstar_kind_mismatch(const struct emstar_event *event);
bool emstar_obey(struct emstar_event *event, int verdict);
void emstar_log_failure(const char *device, uint32_t action, int error);

#endif
