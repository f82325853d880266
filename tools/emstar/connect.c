// SPDX-License-Identifier: MIT

#include "cli/output.h"
#include "connect.h"

struct emstar_client *connect_to(const char *name, uint32_t access)
{
	struct emstar_client *client;
	int err;

	err = emstar_client_open(EMSTAR_OPTS(client, .name = name, .access = access), &client);
	if (err)
		fail_explained(EMSTAR_OPTS(explain, .name = name, .action = EMSTAR_ACTION_OPEN,
					   .error = err, .access = access));
	return client;
}
