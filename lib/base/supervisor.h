/* SPDX-License-Identifier: MIT */
/* How a process and its supervisor talk: environment variables, and systemd's notify socket. */
#ifndef EMSTAR_BASE_SUPERVISOR_H
#define EMSTAR_BASE_SUPERVISOR_H

#include <emstar/base.h>

/* Returns NULL if the variable is unset or empty, or the program is set-user-ID. */
const char *emstar_supervisor_text(const char *name);

/*
 * Leaves *@number alone if the variable is unset. A value that is too large becomes ULLONG_MAX. For
 * one that is not a number, this logs a warning that starts with @effect, and returns false.
 */
bool emstar_supervisor_number(const char *name, unsigned long long *number, const char *effect);

/*
 * Sends @state to $NOTIFY_SOCKET, if that is set, along with @fd unless that is negative. Returns
 * -EAGAIN if the socket stays full for @timeout, which may be 0 or EMSTAR_FOREVER.
 */
int emstar_supervisor_send(const char *state, int fd, int64_t timeout);

#endif
