/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A server answers a request, or reports progress on it. */
#ifndef _EMSTAR_REPLY_H
#define _EMSTAR_REPLY_H

#include "device.h"

int emstar_reply_one(struct emstar_device *dev, struct emstar_ioc_reply __user *reply, bool sync);
int emstar_reply_many(struct emstar_device *dev, struct emstar_ioc_reply __user *replies,
		      u32 count);

#endif /* _EMSTAR_REPLY_H */
