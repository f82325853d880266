/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells the readers of the mount's lists that something in them has changed. */
#ifndef _EMSTAR_LIST_CHANGE_H
#define _EMSTAR_LIST_CHANGE_H

#include "device.h"
#include "mount.h"

void emstar_list_changed(struct emstar_device *list);

/*
 * Call this when @dev has changed in a way that a list shows. Unless someone has read the list
 * since its last change, it writes to no memory that other devices share.
 *
 * No change is missed. A reader sets @read_since_change, and then looks at each object under that
 * object's lock. The caller has changed the object under the same lock. So either the reader has
 * seen the change, or this function sees the flag, or another change has cleared the flag and will
 * wake the reader.
 */
static inline void emstar_list_touch(struct emstar_device *dev, enum emstar_list which)
{
	struct emstar_device *list = dev->mount->lists[which];

	if (READ_ONCE(list->read_since_change) && !dev->listing)
		emstar_list_changed(list);
}

#endif /* _EMSTAR_LIST_CHANGE_H */
