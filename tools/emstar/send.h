/* SPDX-License-Identifier: MIT */
#ifndef SEND_H
#define SEND_H

#include "cli/args.h"

/*
 * Runs a verb that sends one request, given as "NAME TEXT..." or on standard input, and prints any
 * reply that @access lets it see.
 */
int send_request(const struct verb *verb, uint32_t access, int argc, char **argv);

#endif
