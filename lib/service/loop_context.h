/* SPDX-License-Identifier: MIT */
/* The loop context: a loop's list of unpublished changes, and its shared inotify instance. */
#ifndef EMSTAR_SERVICE_LOOP_CONTEXT_H
#define EMSTAR_SERVICE_LOOP_CONTEXT_H

#include "base/list.h"
#include "service/device_wait.h"

/* What the device events of one loop share. It lives as long as any of them. */
struct emstar_loop_context {
	struct emstar_loop *loop;
	size_t users;
	struct emstar_list changes; /* those not yet published */
	struct emstar_inotify inotify;
};

/* Something to publish before any answer is sent. */
struct emstar_change {
	struct emstar_list node;
	void (*publish)(struct emstar_change *change);
};

struct emstar_loop_context *emstar_loop_context_get(struct emstar_loop *loop);
void emstar_loop_context_put(struct emstar_loop_context *context);
void emstar_loop_context_add_change(struct emstar_loop_context *context,
				    struct emstar_change *change);
void emstar_loop_context_publish(struct emstar_loop_context *context);

#endif
