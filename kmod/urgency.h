/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef _EMSTAR_URGENCY_H
#define _EMSTAR_URGENCY_H

#include "device.h"

int emstar_urgency_open(struct emstar_device *dev);
void emstar_urgency_free(struct emstar_device *dev);

#endif /* _EMSTAR_URGENCY_H */
