/* SPDX-License-Identifier: MIT */
/* What the times of a device's node tell, which unlike those of its data no server chooses. */
#ifndef RECORD_RECORDER_NODE_TIMES_H
#define RECORD_RECORDER_NODE_TIMES_H

#include <emstar/client.h>

/* Returns when the device was created, on the clock of emstar_now(). It may be a tick early. */
int64_t find_creation(struct emstar_client *client);

/*
 * Sets *@delay to how old the device's newest data was when it was published. It is left as it is
 * if the device publishes meanwhile.
 */
void measure_delay(struct emstar_client *client, int64_t *delay);

#endif
