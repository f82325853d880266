/* SPDX-License-Identifier: MIT */
/* The requests and replies of a server with schemas. A request in text gets text back. */
#ifndef EMSTAR_DEV_SERVER_TYPED_REQUEST_H
#define EMSTAR_DEV_SERVER_TYPED_REQUEST_H

#include "dev/server_types.h"

/*
 * Gives @msg, a request, the server's own structure. Returns 0, or an error with the cause as a
 * line in ->scanned. The caller does not hold the lock.
 */
int emstar_typed_request_decode(struct emstar_server_types *types, struct emstar_msg *msg);

/* As emstar_server_types_encode(), for a successful reply. */
int emstar_typed_reply_encode(struct emstar_server_types *types, struct emstar_label label,
			      const void **data, size_t *len);

/* Call this with the lock held, when a request has been answered or cancelled. */
void emstar_typed_request_forget(struct emstar_server_types *types, struct emstar_label label);

#endif
