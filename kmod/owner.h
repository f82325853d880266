/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Adoption, vacancy, and the choice of the thread that inherits priorities. */
#ifndef _EMSTAR_OWNER_H
#define _EMSTAR_OWNER_H

#include "device.h"

int emstar_owner_adopt(struct emstar_device *dev);
int emstar_owner_inherit(struct emstar_device *dev);
int emstar_owner_keep(struct emstar_device *dev, const s64 __user *utime);
void emstar_owner_close(struct emstar_device *dev);
void emstar_owner_release(struct emstar_device *dev);
bool emstar_owner_is_gone(struct emstar_device *dev, bool will_replace);

#endif /* _EMSTAR_OWNER_H */
