/* SPDX-License-Identifier: MIT */
/* The status bridge/NODE/DIRECTION, in which one end of the bridge shows how it is doing. */
#ifndef HEALTH_H
#define HEALTH_H

#include <emstar/server.h>
#include <emstar/timer.h>

/* Each is one line of the status. docs/bridge.md says what they mean at each end. */
struct health_figures {
	bool is_connected;
	int64_t round_trip;
	uint64_t backlog, lost;
};

/* Fills in @figures, and may print further lines to @more. */
typedef void (*health_fn)(struct health_figures *figures, struct emstar_buf *more, void *data);

struct health {
	health_fn measure;
	void *data;
	char *name, *text;
	struct emstar_server *server;
	struct emstar_event *timer;
	int64_t updated_at;
};

/* The bridge works without the status, so a failure to create it is only logged. */
void health_open(struct health *health, struct emstar_loop *loop, const char *node,
		 const char *direction);
void health_close(struct health *health);

/* Says that a figure may have changed. The status is updated at most once a second. */
void health_touch(struct health *health);

#endif
