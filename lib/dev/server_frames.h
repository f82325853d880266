/* SPDX-License-Identifier: MIT */
/* The buffers that the server of a frame device has borrowed from the kernel. */
#ifndef EMSTAR_DEV_SERVER_FRAMES_H
#define EMSTAR_DEV_SERVER_FRAMES_H

#include <linux/emstar.h>

#include "dev/mappings.h"

/* A buffer from the kernel. Each publication replaces one, so most loans need no system call. */
struct emstar_loan {
	uint32_t number;
	void *address; /* NULL unless the user has borrowed it */
};

struct emstar_server_frames {
	struct emstar_mappings mappings;
	unsigned int forks; /* emstar_forks in the process that has the loans */
	unsigned int nr_loans;
	struct emstar_loan loans[EMSTAR_BORROW_MAX];
};

int emstar_server_frames_new(int fd, size_t max_size, struct emstar_server_frames **frames);
/* With locked memory, prepares the buffers that the server pays for to be written. */
void emstar_server_frames_dirty(struct emstar_server_frames *frames, size_t borrow);
void emstar_server_frames_free(struct emstar_server_frames *frames);

#endif
