// SPDX-License-Identifier: MIT
#include <errno.h>

#include <emstar/explain.h>
#include <emstar/log.h>

#include "dev/pattern.h"

int emstar_pattern_create(const struct emstar_server_opts *opts, struct emstar_server **server)
{
	int err = emstar_server_create(opts, server);
	char text[EMSTAR_EXPLAIN_SIZE];

	if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s",
			   emstar_explain(EMSTAR_OPTS(explain, .name = opts->name,
						      .action = EMSTAR_ACTION_CREATE, .error = err,
						      .server = opts),
					  text, sizeof(text)));
	return err;
}

int emstar_pattern_process(struct emstar_server *server,
			   void (*fn)(const struct emstar_msg *msg, void *data), void *data)
{
	const struct emstar_msg *msg;
	int count = 0, err;

	do {
		err = emstar_server_next(server, &msg);
		if (err)
			return err == -EAGAIN ? count : err;
		if (msg->type == EMSTAR_MSG_REQUEST) {
			fn(msg, data);
			count++;
		}
	} while (emstar_server_has_msg(server));
	return emstar_server_flush(server) ?: count;
}
