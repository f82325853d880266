/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The lists in the root of a mount. They are passive status devices with no server. Their text is
 * rendered for each reader, in that reader's namespaces.
 */
#ifndef _EMSTAR_LISTING_H
#define _EMSTAR_LISTING_H

#include "connection.h"
#include "mount.h"

struct seq_buf;

struct emstar_listing {
	const char *name;
	const char *columns;
	/* A list has one of these. This one writes all its lines, and is called with no lock. */
	void (*show_mount)(struct seq_buf *out, struct emstar_mount *mount);
	/* These write the lines of a live device or connection, under the device's lock. */
	void (*show_device)(struct seq_buf *out, struct emstar_device *dev);
	void (*show_connection)(struct seq_buf *out, struct emstar_connection *conn);
};

extern const struct emstar_listing emstar_listings[EMSTAR_NR_LISTS];

struct emstar_snapshot *emstar_listing_render(struct emstar_connection *conn, u32 last_len)
	__must_hold(&conn->dev->lock);

#endif /* _EMSTAR_LISTING_H */
