// SPDX-License-Identifier: MIT
#include <errno.h>

#include "pattern/process.h"

int emstar_process_requests(struct emstar_server *server,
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
