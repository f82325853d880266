/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waking the readers of a device when it publishes. Both functions need the device's lock. */
#ifndef _EMSTAR_WATCHERS_H
#define _EMSTAR_WATCHERS_H

struct emstar_connection;
struct emstar_device;

void emstar_watchers_add(struct emstar_connection *conn);
void emstar_watchers_wake(struct emstar_device *dev, unsigned int views);

#endif /* _EMSTAR_WATCHERS_H */
