/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The lists in the root of a mount. They are passive status devices with no server, whose value is
 * written anew for each reader, in that reader's namespaces.
 */
#ifndef _EMSTAR_LISTING_H
#define _EMSTAR_LISTING_H

#include "connection.h"
#include "mount.h"

struct seq_buf;

struct emstar_listing {
	const char *name;
	const char *columns;
	/* One of these writes the lines of a live device or connection, under the device's lock. */
	void (*show_device)(struct seq_buf *out, struct emstar_device *dev);
	void (*show_connection)(struct seq_buf *out, struct emstar_connection *conn);
};

extern const struct emstar_listing emstar_listings[EMSTAR_NR_LISTS];

struct emstar_snapshot *emstar_listing_render(struct emstar_connection *conn)
	__must_hold(&conn->dev->lock);
void emstar_listing_changed(struct emstar_device *list);

/*
 * Says that @dev has changed in a way that a list shows. Unless someone has read the list since its
 * last change, this writes to nothing that other devices share.
 *
 * A reader sets @fresh and then looks at each thing under its lock. We come here after changing the
 * thing under the same lock. So either the reader has seen the change, or we see @fresh; or another
 * change has cleared it, and the reader will be told of that one.
 */
static inline void emstar_listing_touch(struct emstar_device *dev, enum emstar_list which)
{
	struct emstar_device *list = dev->mount->lists[which];

	if (READ_ONCE(list->read_since_change) && !dev->listing)
		emstar_listing_changed(list);
}

#endif /* _EMSTAR_LISTING_H */
