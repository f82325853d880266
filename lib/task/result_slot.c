// SPDX-License-Identifier: MIT
/* Holds a task's request and result, and delivers the result directly or through another loop. */
#include <stdlib.h>
#include <string.h>

#include "loop/events/post.h"
#include "task/core.h"

static void complete(void *data)
{
	struct emstar_result_slot *slot = data;

	emstar_cont_call(slot->cont, slot->label, &slot->result);
	emstar_buf_free(slot->reply);
	free(slot);
}

static void on_post(struct emstar_loop *loop, void *slot)
{
	complete(slot);
}

int emstar_result_slot_new(const struct emstar_task_opts *opts, struct emstar_result_slot **slotp)
{
	struct emstar_result_slot *slot = malloc(sizeof(*slot) + opts->len + 1);
	int err = 0;

	if (!slot)
		return -ENOMEM;
	*slot = (struct emstar_result_slot){ .cont = opts->cont, .len = opts->len };
	if (opts->len)
		memcpy(slot->request, opts->request, opts->len);
	((char *)slot->request)[opts->len] = '\0';

	if (opts->loop && opts->cont.fn)
		err = emstar_post_prepare(opts->loop,
					  EMSTAR_OPTS(post, .handler = on_post, .discard = complete,
						      .data = slot),
					  &slot->post);
	if (err)
		free(slot);
	else
		*slotp = slot;
	return err;
}

/* Free a slot whose result will never be delivered. */
void emstar_result_slot_free(struct emstar_result_slot *slot)
{
	if (slot && slot->post)
		emstar_post_abandon(slot->post);
	free(slot);
}

/* Consumes @slot. If the result is posted to a loop and has data, this also takes over *@reply. */
void emstar_result_slot_deliver(struct emstar_result_slot *slot, int error, uint32_t flags,
				struct emstar_buf **reply)
{
	struct emstar_result result = { .error = error, .flags = flags };

	result.len = *reply ? emstar_buf_len(*reply) : 0;
	result.data = result.len ? emstar_buf_data(*reply) : "";
	slot->result = result;
	if (!slot->post) {
		complete(slot);
		return;
	}
	if (result.len) {
		slot->reply = *reply;
		*reply = NULL;
	}
	emstar_post_send(slot->post);
}
