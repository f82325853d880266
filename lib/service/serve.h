/* SPDX-License-Identifier: MIT */
/* What all events that serve a device share: receiving messages and sending answers. */
#ifndef EMSTAR_SERVICE_SERVE_H
#define EMSTAR_SERVICE_SERVE_H

#include <emstar/request.h>

#include "service/loop_context.h"

/* The part of a server event's state that owns the device. */
struct emstar_serve {
	struct emstar_event *event;
	/* A notification: continues a batch that a pause interrupted */
	struct emstar_event *resume;
	struct emstar_loop_context *context;
	struct emstar_server *server;
	struct emstar_event *flush; /* a notification: answers are queued */
	struct emstar_event *poll;
	bool queued;
	bool paused;

	/* The kind sets these before emstar_serve_create(). */
	int (*request)(struct emstar_serve *serve, const struct emstar_msg *msg); /* or NULL */
	emstar_notice_fn notice;
	struct emstar_buf *reply; /* ->request writes here; NULL if answers are only errnos */
	uint32_t batch;
};

/* Initializes those members of a struct emstar_server_opts that each kind's options have. */
#define EMSTAR_SERVE_OPTS(opts)                                                         \
	.size = sizeof(struct emstar_server_opts), .name = (opts)->name,                \
	.timeout = (opts)->timeout, .mode = (opts)->mode, .dir_mode = (opts)->dir_mode, \
	.state_size = (opts)->state_size, .forget = (opts)->forget

/* The flags that every event allows whose device can take requests */
#define EMSTAR_SERVE_FLAGS (EMSTAR_DEV_WAITS_FOR_CHILDREN | EMSTAR_DEV_INHERIT)

#define EMSTAR_BAD_FLAGS "a flag is not allowed here; to take writes, give a write handler"

int emstar_serve_init(struct emstar_serve *serve, struct emstar_event *event);
int emstar_serve_create(struct emstar_serve *serve, struct emstar_server_opts *opts);
void emstar_serve_destroy(struct emstar_serve *serve);
void emstar_serve_release(struct emstar_serve *serve);
int emstar_serve_reply(struct emstar_serve *serve, struct emstar_label label, int error,
		       const void *reply, size_t len);
int emstar_serve_set_paused(struct emstar_serve *serve, bool paused);

int emstar_serve_buf_new(size_t max_size, struct emstar_buf **buf);
int emstar_end_line(struct emstar_buf *text);

/* request.c */
int emstar_request_check(const struct emstar_event *event);

#endif
