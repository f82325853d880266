// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's watchers: the connections that the next publication or record has to wake. */
#include "connection.h"
#include "watchers.h"

/*
 * Makes the next publication wake this file. The caller must be on the file's wait queue by the
 * time that it drops the lock.
 */
void emstar_watchers_add(struct emstar_connection *conn)
{
	lockdep_assert_held(&conn->dev->lock);

	if (conn->readable && !conn->ended && list_empty(&conn->in_watchers))
		list_add_tail(&conn->in_watchers, &conn->dev->watchers);
}

/*
 * Wakes the readers of @views, a bit mask. A reader on which no one waits is taken off the list, so
 * it costs later publications nothing.
 */
void emstar_watchers_wake(struct emstar_device *dev, unsigned int views)
{
	struct emstar_connection *conn, *next;

	lockdep_assert_held(&dev->lock);

	list_for_each_entry_safe(conn, next, &dev->watchers, in_watchers) {
		/* See emstar_device_wait(). */
		if (!waitqueue_active(&conn->wait))
			list_del_init(&conn->in_watchers);
		else if (views & BIT(conn->view) && !conn->full)
			wake_up_interruptible_poll(&conn->wait, EMSTAR_POLLIN);
	}
}
