/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A latch is the page in which readers of a status see its newest value with no system call. */
#ifndef _EMSTAR_LATCH_H
#define _EMSTAR_LATCH_H

#include "connection.h"

int emstar_latch_map(struct emstar_connection *conn, u8 *mapped, struct vm_area_struct *vma);

/* These need the device's lock. */
void emstar_latch_write(struct emstar_value *value);
void emstar_latch_end(struct emstar_device *dev);
void emstar_latch_leave(struct emstar_connection *conn, unsigned long mapped);

#endif /* _EMSTAR_LATCH_H */
