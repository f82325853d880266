// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "loop/events/post.h"
#include "task/core.h"

static void unpack(void *data)
{
	struct emstar_parcel *parcel = data;

	emstar_cont_call(parcel->cont, parcel->label, &parcel->result);
	emstar_buf_free(parcel->reply);
	free(parcel);
}

static void arrive(struct emstar_loop *loop, void *parcel)
{
	unpack(parcel);
}

int emstar_parcel_new(const struct emstar_task_opts *opts, struct emstar_parcel **parcelp)
{
	struct emstar_parcel *parcel = malloc(sizeof(*parcel) + opts->len + 1);
	int err = 0;

	if (!parcel)
		return -ENOMEM;
	*parcel = (struct emstar_parcel){ .cont = opts->cont, .len = opts->len };
	if (opts->len)
		memcpy(parcel->request, opts->request, opts->len);
	((char *)parcel->request)[opts->len] = '\0';

	if (opts->loop && opts->cont.fn)
		err = emstar_post_prepare(opts->loop,
					  EMSTAR_OPTS(post, .handler = arrive, .discard = unpack,
						      .data = parcel),
					  &parcel->post);
	if (err)
		free(parcel);
	else
		*parcelp = parcel;
	return err;
}

/* For one that will never be delivered. */
void emstar_parcel_free(struct emstar_parcel *parcel)
{
	if (parcel && parcel->post)
		emstar_post_abandon(parcel->post);
	free(parcel);
}

/* This uses up the parcel, and takes *@reply if it has to travel. */
void emstar_parcel_deliver(struct emstar_parcel *parcel, struct emstar_result result,
			   struct emstar_buf **reply)
{
	result.len = *reply ? emstar_buf_len(*reply) : 0;
	result.data = result.len ? emstar_buf_data(*reply) : "";
	parcel->result = result;
	if (!parcel->post) {
		unpack(parcel);
		return;
	}
	if (result.len) {
		parcel->reply = *reply;
		*reply = NULL;
	}
	emstar_post_send(parcel->post);
}
