// SPDX-License-Identifier: MIT

#include "cli/output.h"
#include "connect.h"

struct emstar_client *connect_to(const char *name, uint32_t access)
{
	struct emstar_client *client;
	uint64_t flags = EMSTAR_CLIENT_ANY_SCHEMA |
			 (access == EMSTAR_ACCESS_READ ? EMSTAR_CLIENT_PASSIVE : 0);
	int err;

	err = emstar_client_open(
		EMSTAR_OPTS(client, .name = name, .access = access, .flags = flags), &client);
	if (err)
		fail_explained(EMSTAR_OPTS(explain, .name = name, .action = EMSTAR_ACTION_OPEN,
					   .error = err, .access = access));
	return client;
}
