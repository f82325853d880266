/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mount's live devices, sorted by instance id. */
#ifndef _EMSTAR_REGISTRY_H
#define _EMSTAR_REGISTRY_H

#include <linux/types.h>

struct emstar_device;
struct emstar_mount;

void emstar_registry_add(struct emstar_device *dev);
void emstar_registry_remove(struct emstar_device *dev);
struct emstar_device *emstar_registry_find_from(struct emstar_mount *mount, u64 instance);

#endif /* _EMSTAR_REGISTRY_H */
