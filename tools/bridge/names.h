/* SPDX-License-Identifier: MIT */
/* A device's key is its name with each part escaped. It is the last part of the device's topics. */
#ifndef NAMES_H
#define NAMES_H

#include <emstar/base.h>

/* Whether this can be one part of a device's name */
bool is_component(const char *text, size_t len);

/* Returns a 63-bit hash of the formatted text. It is never 0, and is the same in every release. */
uint64_t hash_format(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Removes the empty parents of a device. The topmost stays, since other bridges use it too. */
void remove_empty_dirs(const char *name);

/* These return new memory. */
char *join(const char *first, const char *second, const char *third);
char *name_escape(const char *name);

/* Returns NULL unless @key stands for a name that a device can have. */
char *name_unescape(const char *key);

/*
 * Returns the key in @topic, or NULL if that does not start with @prefix. Sets *@binary to whether
 * the topic is that of a binary view.
 */
char *topic_key(const char *topic, const char *prefix, bool *binary);

#endif
