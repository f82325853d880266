/* SPDX-License-Identifier: MIT */
#ifndef CONNECT_H
#define CONNECT_H

#include <emstar/client.h>

/* As emstar_client_open(); but says what went wrong, and returns NULL. */
struct emstar_client *connect_to(const char *name, uint32_t access);

#endif
