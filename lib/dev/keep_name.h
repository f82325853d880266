/* SPDX-License-Identifier: MIT */
/* The name of a device in the fd store: a prefix, a hash of its path, a hash of its properties. */
#ifndef EMSTAR_DEV_KEEP_NAME_H
#define EMSTAR_DEV_KEEP_NAME_H

#include "dev/abi.h"

#define EMSTAR_KEEP_PREFIX "emstar-"
/* Two names are for the same path if they agree in this many bytes. */
#define EMSTAR_KEEP_PATH_LEN (sizeof(EMSTAR_KEEP_PREFIX) - 1 + 16)
#define EMSTAR_KEEP_NAME_LEN (EMSTAR_KEEP_PATH_LEN + 16)

/* All that decides what a new device is like */
struct emstar_creation {
	int dir;
	const char *path;
	const struct emstar_ioc_create *arg;
	bool takes_lines;
};

void emstar_keep_name(char name[EMSTAR_KEEP_NAME_LEN + 1], const struct emstar_creation *creation);

#endif
