/* SPDX-License-Identifier: MIT */
/* Opens a device for the verbs that use a blocking client. */
#ifndef CONNECT_H
#define CONNECT_H

#include <emstar/client.h>

/*
 * Like emstar_client_open(), but on failure it prints the cause and returns NULL. A client that
 * only reads is passive.
 */
struct emstar_client *connect_to(const char *name, uint32_t access);

/* Explains why such a client could not read, and returns EXIT_FAILURE. */
int fail_to_read(const char *name, int err);

#endif
