// SPDX-License-Identifier: MIT
/* Running a command: parsing a request and calling its handler, also for a server with no loop. */
#include <errno.h>

#include "dev/server.h"
#include "pattern/commands.h"
#include "pattern/process.h"

int emstar_commands_run(struct emstar_commands *commands, struct emstar_event *event,
			const struct emstar_msg *msg, struct emstar_buf *reply, void *data)
{
	const struct emstar_args *args;
	int err;

	emstar_buf_reset(reply);
	err = emstar_commands_parse(commands, msg->data, msg->len, reply, &args);
	if (!args)
		return err ?: EMSTAR_RENEW;
	commands->args.msg = msg;
	return args->command->handler(event, args, reply, data);
}

struct service {
	struct emstar_commands *commands;
	struct emstar_server *server;
	void *data;
};

static void take_request(const struct emstar_msg *msg, void *data)
{
	const struct service *service = data;
	struct emstar_buf *reply = service->commands->reply;
	int verdict = emstar_commands_run(service->commands, NULL, msg, reply, service->data);
	int error = 0, err = emstar_buf_error(reply);

	if (verdict == EMSTAR_DEFER)
		return;
	if (verdict < 0)
		error = verdict < -EMSTAR_ERRNO_MAX ? -EINVAL : verdict;
	if (!err)
		err = emstar_server_queue_reply(service->server, msg->label, error,
						emstar_buf_data(reply), emstar_buf_len(reply));
	if (err)
		emstar_server_queue_reply(service->server, msg->label, error ?: err, NULL, 0);
}

int emstar_commands_serve(struct emstar_commands *commands, struct emstar_server *server,
			  void *data)
{
	int err = emstar_commands_reserve(commands, server->device.info.max_size);

	if (err)
		return err;
	emstar_server_take_lines(server);
	return emstar_process_requests(server, take_request,
				       &(struct service){ commands, server, data });
}
