/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_SERVICE_LOOP_CONTEXT_H
#define EMSTAR_SERVICE_LOOP_CONTEXT_H

#include "base/list.h"
#include "service/device_wait.h"

/* What the device events of one loop share. It lives as long as any of them. */
struct emstar_hub {
	struct emstar_list node; /* in the process's hubs */
	struct emstar_loop *loop;
	size_t users;
	struct emstar_list changes; /* those not yet published */
	struct emstar_list exit_hooks;
	struct emstar_inotify inotify;
};

/* Something to publish before any answer is sent. */
struct emstar_change {
	struct emstar_list node;
	void (*publish)(struct emstar_change *change);
};

/* Something to do if the loop's thread calls exit(). It must call no handler. */
struct emstar_exit_hook {
	struct emstar_list node;
	void (*run)(struct emstar_exit_hook *hook);
};

struct emstar_hub *emstar_hub_get(struct emstar_loop *loop);
void emstar_hub_put(struct emstar_hub *hub);
void emstar_hub_add_exit_hook(struct emstar_hub *hub, struct emstar_exit_hook *hook,
			      void (*run)(struct emstar_exit_hook *hook));
void emstar_hub_add_change(struct emstar_hub *hub, struct emstar_change *change);
void emstar_hub_publish(struct emstar_hub *hub);

#endif
