/* SPDX-License-Identifier: MIT */
/* Finds the devices below a directory: those that are there, and those that appear later. */
#ifndef CLI_DEVICE_FINDER_H
#define CLI_DEVICE_FINDER_H

#include <emstar/listing.h>

#include "new_devices.h"

/**
 * struct device_finder - reports each device at least once, by its name below the directory
 * @on_listed: gets each device whenever the directory's list is read. It returns an exit status,
 *             and a failure quits the loop.
 * @on_new: gets a device that has appeared, and may have gone again. See &struct new_devices.
 * @data: passed to both
 * @started: the devices that were there at the start have been reported
 * @name: the directory, borrowed
 * @listing: its devices
 * @changes: the event that polls @listing
 * @rescan: the notification to read @listing again
 * @new_devices: tells of new devices, or when to read @listing again
 *
 * The caller sets the first three.
 */
struct device_finder {
	int (*on_listed)(const struct emstar_device_row *row, void *data);
	void (*on_new)(const char *name, bool created, void *data);
	void *data;
	bool started;
	const char *name;
	struct emstar_listing *listing;
	struct emstar_event *changes;
	struct emstar_event *rescan;
	struct new_devices new_devices;
};

/* @name is as on the command line, or "" for the root. Returns an exit status. */
int device_finder_start(struct device_finder *finder, struct emstar_loop *loop, const char *name);

/* Has the list read again, in the next round. */
void device_finder_rescan(struct device_finder *finder);

/* Call it before freeing the loop. @finder need not have been started. */
void device_finder_release(struct device_finder *finder);

#endif
