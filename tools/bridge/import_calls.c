// SPDX-License-Identifier: MIT
/* Forwards local clients' requests and writes to the node, and returns its replies. */

#include <errno.h>
#include <sys/param.h>

#include <emstar/fd.h>

#include "cli/alloc.h"
#include "import.h"
#include "names.h"

/* A forwarded request. It is freed when the MQTT call has its result. */
struct forward {
	LIST_ENTRY(forward) link;
	struct import *import; /* NULL once no one waits */
	struct emstar_label request, call;
};

static void answer(struct import *import, struct emstar_label request, int error, const void *reply,
		   size_t len)
{
	if (error < -EMSTAR_ERRNO_MAX)
		error = -EREMOTEIO;
	if (import->kind != EMSTAR_REQUEST)
		len = 0;
	if (emstar_server_reply(import->server, request, error, reply, len) == -EMSGSIZE)
		emstar_server_reply(import->server, request, error ?: -EMSGSIZE, NULL, 0);
}

/*
 * A call that timed out is not answered. The kernel then ends the request at its own deadline, so
 * that the client gets ETIMEDOUT as a timeout and not as a server's error.
 */
static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	bool is_late = (result->error == -ETIME || result->error == -ETIMEDOUT) &&
		       !(result->flags & EMSTAR_RESULT_ANSWERED);
	struct forward *forward = data;

	if (forward->import) {
		LIST_REMOVE(forward, link);
		if (!is_late)
			answer(forward->import, forward->request, result->error, result->data,
			       result->len);
	}
	free(forward);
}

/*
 * Even an endless timeout is sent as a finite one, because a request with no deadline would get the
 * remote device's default.
 */
static void forward_request(struct import *import, const struct emstar_msg *msg)
{
	struct importer *importer = import->importer;
	struct forward *forward = new_array(1, sizeof(*forward));
	char *topic = join(importer->bridge.calls, import->item.key, "");
	int64_t timeout = MIN(msg->deadline - emstar_now(), EMSTAR_FOREVER / 2);
	int err = emstar_mqtt_call(importer->caller, topic, msg->data, msg->len, MAX(timeout, 1),
				   (struct emstar_cont){ .fn = on_result, .data = forward },
				   &forward->call);

	free(topic);
	if (err) {
		if (err != -ETIME)
			answer(import, msg->label, err == -EAGAIN ? -EBUSY : err, NULL, 0);
		free(forward);
		return;
	}
	forward->import = import;
	forward->request = msg->label;
	LIST_INSERT_HEAD(&import->forwards, forward, link);
}

/* A request that is still waiting for the broker must not run after its client has given up. */
static void abandon(struct import *import, struct forward *forward)
{
	emstar_mqtt_cancel(import->importer->caller, forward->call);
	LIST_REMOVE(forward, link);
	forward->import = NULL;
}

static void cancel_request(struct import *import, struct emstar_label request)
{
	struct forward *forward = LIST_FIRST(&import->forwards);

	while (forward && forward->request.value != request.value)
		forward = LIST_NEXT(forward, link);
	if (forward)
		abandon(import, forward);
}

static int on_messages(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	struct import *import = data;
	const struct emstar_msg *msg;

	do {
		int err = emstar_server_next(import->server, &msg);

		if (err)
			return err == -EAGAIN ? EMSTAR_RENEW : EMSTAR_DONE;
		if (msg->type == EMSTAR_MSG_REQUEST)
			forward_request(import, msg);
		else if (msg->type == EMSTAR_MSG_CANCEL)
			cancel_request(import, msg->label);
	} while (emstar_server_has_msg(import->server));
	/* Flush now, so that the size of a batch does not depend on the rest of the round. */
	emstar_server_flush(import->server);
	return EMSTAR_RENEW;
}

int forwards_start(struct import *import)
{
	return emstar_fd_add(import->importer->bridge.loop,
			     EMSTAR_OPTS(fd, .fd = emstar_server_get_fd(import->server),
					 .events = POLLIN, .handler = on_messages, .data = import),
			     &import->event);
}

void forwards_end(struct import *import)
{
	emstar_event_destroy(import->event);
	while (!LIST_EMPTY(&import->forwards))
		abandon(import, LIST_FIRST(&import->forwards));
}
