/* SPDX-License-Identifier: MIT */
/* Finds the devices to record, and follows them as they come and go. */
#ifndef RECORD_RECORDER_SOURCES_H
#define RECORD_RECORDER_SOURCES_H

#include "recorder.h"

/* Connects to the devices that exist, and stores their state. Returns an exit status. */
int sources_start(struct recorder *recorder);

/* Polls again what was paused, as for lack of room in the queue. */
void sources_resume(struct recorder *recorder);

/* Does that, and tries again to open what was refused. */
void sources_retry(struct recorder *recorder);

/* Stores all that the devices have published so far. */
void sources_finish(struct recorder *recorder);

/* Call it before freeing the loop. */
void sources_release(struct recorder *recorder);

#endif
