/* SPDX-License-Identifier: MIT */
/* Work that an event still has to do if its loop's thread calls exit(). */
#ifndef EMSTAR_SERVICE_EXIT_HOOK_H
#define EMSTAR_SERVICE_EXIT_HOOK_H

#include <emstar/event.h>

#include "base/list.h"

struct emstar_exit_hook {
	struct emstar_list node;
	struct emstar_loop *loop; /* NULL until the hook is added */
	void (*run)(struct emstar_exit_hook *hook);
};

/* @run must call no handler, since the handler's data may have been on the stack of main(). */
void emstar_exit_hook_add(struct emstar_exit_hook *hook, struct emstar_event *event,
			  void (*run)(struct emstar_exit_hook *hook));

/* Also takes a zeroed hook that was never added. */
void emstar_exit_hook_remove(struct emstar_exit_hook *hook);

#endif
