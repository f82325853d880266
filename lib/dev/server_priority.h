/* SPDX-License-Identifier: MIT */
/* What a server does for real-time callers. */
#ifndef EMSTAR_DEV_SERVER_PRIORITY_H
#define EMSTAR_DEV_SERVER_PRIORITY_H

#include <stdatomic.h>

#include "dev/inbox.h"

/* The room in the inbox that a batch leaves for a more urgent message */
#define EMSTAR_URGENT_ROOM 4096

struct emstar_server_priority {
	/* The priority of the kernel's next message. It stays 0 until the page is mapped. */
	const _Atomic uint32_t *urgency;
	bool tried_to_map;
	/* A number for the thread that inherits, or 0 without EMSTAR_DEV_INHERIT */
	unsigned long inheritor;
};

void emstar_server_priority_init(struct emstar_server_priority *priority);
void emstar_server_priority_release(struct emstar_server_priority *priority);

/* Makes the calling thread the one that inherits. */
int emstar_server_inherit(struct emstar_server_priority *priority, int fd);
void emstar_server_move_inheritor(struct emstar_server_priority *priority, int fd);

void emstar_server_map_urgency(struct emstar_server_priority *priority, int fd);
struct emstar_ioc_message *emstar_server_receive_urgent(struct emstar_inbox *inbox, int fd);

/* The calling thread serves the device. */
static inline void emstar_server_note_thread(struct emstar_server_priority *priority, int fd)
{
	if (priority->inheritor)
		emstar_server_move_inheritor(priority, fd);
}

/* Whether the kernel has a message that is more urgent than the next one in @inbox */
static inline bool emstar_server_has_urgent(const struct emstar_server_priority *priority,
					    const struct emstar_inbox *inbox)
{
	return atomic_load_explicit(priority->urgency, memory_order_relaxed) >
	       ((const struct emstar_ioc_message *)inbox->next)->priority;
}

#endif
