/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells the readers of the mount's lists that a device, connection or request has changed. */
#ifndef _EMSTAR_LIST_CHANGE_H
#define _EMSTAR_LIST_CHANGE_H

#include "device.h"
#include "mount.h"

void emstar_list_changed(struct emstar_device *list);

/*
 * Says that @dev has changed in a way that a list shows. Unless someone has read the list since its
 * last change, this writes to nothing that other devices share.
 *
 * A reader sets @fresh and then looks at each thing under its lock. We come here after changing the
 * thing under the same lock. So either the reader has seen the change, or we see @fresh; or another
 * change has cleared it, and the reader will be told of that one.
 */
static inline void emstar_list_touch(struct emstar_device *dev, enum emstar_list which)
{
	struct emstar_device *list = dev->mount->lists[which];

	if (READ_ONCE(list->read_since_change) && !dev->listing)
		emstar_list_changed(list);
}

#endif /* _EMSTAR_LIST_CHANGE_H */
