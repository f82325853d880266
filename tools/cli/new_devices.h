/* SPDX-License-Identifier: MIT */
/* Reports the devices that appear below a directory. */
#ifndef CLI_NEW_DEVICES_H
#define CLI_NEW_DEVICES_H

#include <emstar/loop.h>

/**
 * struct new_devices - watches for new devices at any depth below a directory
 * @on_device: gets the name of a new device, relative to the directory and borrowed. It gets NULL
 *             if devices may have appeared whose names are not known, or if @complete has changed.
 *             A device may be reported twice, but only once as created.
 * @data: passed to @on_device
 * @complete: every directory is watched. If it is false, new devices may go unreported.
 * @root: the directory's path
 * @fd: an inotify instance
 * @reader: the event that reads @fd, or NULL if there is no instance
 * @watches: a tsearch(3) tree of the watched directories, by watch descriptor
 *
 * The caller sets @on_device and @data.
 */
struct new_devices {
	void (*on_device)(const char *name, bool created, void *data);
	void *data;
	bool complete;
	char *root;
	int fd;
	struct emstar_event *reader;
	void *watches;
};

/* @name is a directory as it is named on the command line, or "" for the root. */
void new_devices_start(struct new_devices *new_devices, struct emstar_loop *loop, const char *name);

/* Call it before freeing the loop. @new_devices need not have been started. */
void new_devices_release(struct new_devices *new_devices);

#endif
