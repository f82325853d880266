/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_DEV_CLIENT_TAP_H
#define EMSTAR_DEV_CLIENT_TAP_H

#include "dev/client.h"

/* Makes the ->tap of a client whose fd is a tap. Returns 0 or -ENOMEM. */
int emstar_client_tap_init(struct emstar_client *client);
void emstar_client_tap_free(struct emstar_client_tap *tap);

#endif
