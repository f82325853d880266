/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef _EMSTAR_SCHEMA_H
#define _EMSTAR_SCHEMA_H

#include "device.h"

int emstar_schema_init(struct emstar_device *dev, const struct emstar_ioc_create *arg);
void emstar_schema_release(struct emstar_device *dev);
int emstar_schema_read(struct emstar_device *dev, const struct emstar_ioc_schema __user *uarg);

#endif /* _EMSTAR_SCHEMA_H */
