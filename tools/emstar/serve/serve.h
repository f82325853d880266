/* SPDX-License-Identifier: MIT */
#ifndef SERVE_H
#define SERVE_H

#include <emstar/loop.h>

#include "cli/args.h"

struct dependency;

/**
 * struct serve_common - what all kinds of serve share
 * @name: the device
 * @max_size: its longest value, request or reply
 * @mode: its exact permissions, which serve() works out if they are 0
 * @dir_mode: the permissions of new directories, which serve() works out
 * @dependencies: from --connect
 * @untried: how many of the dependencies have yet to report
 * @loop: the loop, while serve() runs
 */
struct serve_common {
	const char *name;
	size_t max_size;
	uint32_t mode;
	uint32_t dir_mode;
	struct dependency *dependencies;
	size_t untried;
	struct emstar_loop *loop;
};

#define MAX_SIZE_DEFAULT (64 << 10)

/* clang-format off */
#define SERVE_DEFAULTS { .max_size = MAX_SIZE_DEFAULT }

#define SERVE_FLAGS(common)								\
	{ "connect", 'c', "DEV", take_dependency, (common),				\
	  "wait for DEV and hold a connection to it; may be repeated" },		\
	{ "mode", 'm', "MODE", take_mode, &(common)->mode,				\
	  "exact permissions, in octal (default: 666 less the umask)" },		\
	{ "max-size", 's', "SIZE", take_max_size, &(common)->max_size,			\
	  "the longest message, up to 1m (default: 64k)" }
/* clang-format on */

const char *take_dependency(const char *text, void *to);
const char *take_mode(const char *text, void *to);
const char *take_max_size(const char *text, void *to);

/*
 * Makes a loop, calls @create to add the device's event to it, and runs it until a signal or a
 * failure. Both serve() and @create return an exit status.
 */
int serve(struct serve_common *common, int (*create)(void *data), void *data);

#endif
