// SPDX-License-Identifier: MIT
/* An option with no loop. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "dev/option.h"
#include "dev/pattern.h"

struct emstar_option_server {
	struct emstar_option option;
	bool changed; /* by the batch in hand */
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
		err = emstar_pattern_create(&device, &server->option.server);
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
	/* A forked child's value may be out of date. */
	if (server->option.unsaved &&
	    emstar_server_get_info(server->option.server)->owner_pid == getpid())
		emstar_option_save(&server->option);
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

	server->changed |= !err;
	emstar_server_queue_reply(server->option.server, msg->label, err, NULL, 0);
}

int emstar_option_server_process(struct emstar_option_server *server)
{
	int ret;

	if (server->option.changing)
		return -EBUSY;
	server->changed = false;
	ret = emstar_pattern_process(server->option.server, take_write, server);
	if (server->changed)
		emstar_option_save(&server->option);
	return ret;
}

const struct emstar_scalar *
emstar_option_server_get_value(const struct emstar_option_server *server)
{
	return &server->option.value;
}

int emstar_option_server_set(struct emstar_option_server *server, const char *text)
{
	int err = text ? emstar_option_change(&server->option, emstar_text_of(text)) : -EINVAL;

	if (!err)
		emstar_option_save(&server->option);
	return err;
}
