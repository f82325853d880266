// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gives one of the mount's lists a new sequence number, and wakes its readers. */
#include "list_change.h"
#include "watchers.h"

void emstar_list_changed(struct emstar_device *list)
{
	emstar_device_lock(list);
	WRITE_ONCE(list->read_since_change, false);
	list->views[EMSTAR_VIEW_TEXT].sequence++;
	list->views[EMSTAR_VIEW_TEXT].time = ktime_get();
	emstar_watchers_wake(list, EMSTAR_VALUE_TEXT);
	spin_unlock(&list->lock);
}
