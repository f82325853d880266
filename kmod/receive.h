/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A server takes requests and notices from its queue. */
#ifndef _EMSTAR_RECEIVE_H
#define _EMSTAR_RECEIVE_H

#include "device.h"

int emstar_receive(struct emstar_device *dev, struct emstar_ioc_serve *arg, bool nowait);

#endif /* _EMSTAR_RECEIVE_H */
