/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Storage for the kinds of device that keep one current value in each view. */
#ifndef _EMSTAR_VALUE_H
#define _EMSTAR_VALUE_H

#include "device.h"

static_assert(BIT(EMSTAR_VIEW_TEXT) == EMSTAR_VALUE_TEXT);
static_assert(BIT(EMSTAR_VIEW_BINARY) == EMSTAR_VALUE_BINARY);

int emstar_value_publish(struct emstar_device *dev, const struct emstar_ioc_value __user *uarg);
int emstar_value_publish_at(struct emstar_device *dev,
			    const struct emstar_ioc_value_at __user *uarg);

/* These fit init_storage, free_storage and describe in struct emstar_kind. */
int emstar_value_init(struct emstar_device *dev, const struct emstar_ioc_create *arg);
void emstar_value_free(struct emstar_device *dev);
void emstar_value_describe(struct emstar_device *dev, struct emstar_connection *conn,
			   struct emstar_ioc_info *info);

/* A bit for each view that the device has */
static inline u32 emstar_value_views(const struct emstar_device *dev)
{
	return EMSTAR_VALUE_TEXT | (dev->type[0] ? EMSTAR_VALUE_BINARY : 0);
}

#endif /* _EMSTAR_VALUE_H */
