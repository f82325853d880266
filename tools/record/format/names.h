/* SPDX-License-Identifier: MIT */
/* Turns the topics of a file into names of devices, which stay in the mount and do not collide. */
#ifndef RECORD_FORMAT_NAMES_H
#define RECORD_FORMAT_NAMES_H

#include <stddef.h>

/* Sets each of @names, which the caller frees, from the topic at the same index. */
void choose_names(const char *const *topics, char **names, size_t count);

#endif
