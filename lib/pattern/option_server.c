// SPDX-License-Identifier: MIT
/* An option with no loop. */
#include <errno.h>
#include <stdlib.h>

#include "dev/server.h"
#include "pattern/option.h"
#include "pattern/process.h"

struct emstar_option_server {
	struct emstar_option option;
};

int emstar_option_server_create(const struct emstar_option_opts *given,
				struct emstar_option_server **serverp)
{
	struct emstar_option_server *server;
	struct emstar_server_opts device;
	struct emstar_option_opts opts;
	int err = emstar_option_read_opts(&opts, given);

	*serverp = NULL;
	if (err)
		return err;
	server = calloc(1, sizeof(*server));
	if (!server)
		return -ENOMEM;
	server->option.change = opts.change;
	server->option.data = opts.data;
	err = emstar_option_init(&server->option, &opts, &device);
	if (!err)
		err = emstar_server_create_logged(&device, &server->option.server);
	/* Take one write at a time, so that no answer waits while later writes are saved. */
	if (!err && emstar_option_is_saved(&server->option))
		err = emstar_server_set_batch(server->option.server, 1);
	if (err)
		emstar_option_server_destroy(server);
	else
		*serverp = server;
	return err;
}

void emstar_option_server_destroy(struct emstar_option_server *server)
{
	if (!server)
		return;
	emstar_server_destroy(server->option.server);
	emstar_option_release(&server->option);
	free(server);
}

int emstar_option_server_get_fd(const struct emstar_option_server *server)
{
	return emstar_server_get_fd(server->option.server);
}

static void take_write(const struct emstar_msg *msg, void *data)
{
	struct emstar_option_server *server = data;
	int err = emstar_option_change(&server->option,
				       (struct emstar_text){ msg->data, msg->len });

	emstar_server_queue_reply(server->option.server, msg->label, err, NULL, 0);
}

int emstar_option_server_process(struct emstar_option_server *server)
{
	if (server->option.changing)
		return -EBUSY;
	return emstar_process_requests(server->option.server, take_write, server);
}

const struct emstar_scalar *
emstar_option_server_get_value(const struct emstar_option_server *server)
{
	return &server->option.value;
}

int emstar_option_server_set(struct emstar_option_server *server, const char *text)
{
	return text ? emstar_option_change(&server->option, emstar_text_of(text)) : -EINVAL;
}
