/* SPDX-License-Identifier: MIT */
/* The frames that a client holds. */
#ifndef EMSTAR_DEV_CLIENT_FRAMES_H
#define EMSTAR_DEV_CLIENT_FRAMES_H

#include "dev/client.h"

/* Reserves the client's buffers, and sets client->frames. */
int emstar_client_frames_init(struct emstar_client *client);

/*
 * Lets go of the frame that the user has borrowed, and returns true if that has released it. This
 * and the next take NULL too.
 */
bool emstar_client_frames_end_loan(struct emstar_client_frames *frames);
void emstar_client_frames_free(struct emstar_client_frames *frames);

/*
 * Undoes the frame's part of emstar_frame_keep(). Returns the client, whose part is left to undo,
 * or NULL if the frame was not kept.
 */
struct emstar_client *emstar_client_frame_put(const struct emstar_frame *frame);

#endif
