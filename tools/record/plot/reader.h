/* SPDX-License-Identifier: MIT */
/* Reads the devices of a dataset passively, waits for them, and goes on when they restart. */
#ifndef RECORD_PLOT_READER_H
#define RECORD_PLOT_READER_H

#include <emstar/loop.h>

#include "dataset.h"

/**
 * struct readers - the readers of a dataset's devices
 * @dataset: gets what they read
 * @loop: runs them
 * @start: the dataset's times count from this one
 * @backlog: how many of the records that a stream has at the start are read
 * @earliest: the time of the oldest record that was read, if that is below 0; otherwise 0
 * @failure: why they have quit the loop, or NULL. The caller prints it.
 * @first: the list of readers
 *
 * The caller sets the first four.
 */
struct readers {
	struct dataset *dataset;
	struct emstar_loop *loop;
	int64_t start;
	uint64_t backlog;
	int64_t earliest;
	char *failure;
	struct reader *first;
};

/* Returns an exit status. */
int readers_start(struct readers *readers);

/* Notes what no handler hears of: losses that no record follows, and withdrawn values. */
void readers_update(struct readers *readers);

/* Call it before freeing the loop. */
void readers_release(struct readers *readers);

#endif
