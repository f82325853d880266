/* SPDX-License-Identifier: MIT */
/* The supervisor's store of file descriptors, in systemd's protocol. */
#ifndef EMSTAR_DEV_FD_STORE_H
#define EMSTAR_DEV_FD_STORE_H

#include <emstar/base.h>

/* Whether the supervisor started this very process. Its children inherit the same variables. */
bool emstar_fd_store_is_ours(void);

/* Calls @found for each fd that the supervisor has passed. @name has @len bytes, and no NUL. */
void emstar_fd_store_list(void (*found)(int fd, const char *name, size_t len));

/*
 * How many fds this process may store: 0 if none, or ULLONG_MAX if the supervisor does not say.
 * @is_used tells that fds have come from the store. Otherwise this may ask the supervisor.
 */
unsigned long long emstar_fd_store_size(bool is_used);

/* Both log a failure. Adding replaces the fds that have this name. */
int emstar_fd_store_add(const char *name, int fd);
int emstar_fd_store_remove(const char *name);

#endif
