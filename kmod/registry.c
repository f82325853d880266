// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A mount's live devices, in a tree that is sorted by instance id. The lists iterate over it. */
#include "device.h"
#include "mount.h"
#include "registry.h"

static struct emstar_device *device_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct emstar_device, in_mount);
}

static bool is_older(struct rb_node *a, const struct rb_node *b)
{
	return device_of(a)->instance < device_of(b)->instance;
}

void emstar_registry_add(struct emstar_device *dev)
{
	mutex_lock(&dev->mount->lock);
	rb_add(&dev->in_mount, &dev->mount->devices, is_older);
	mutex_unlock(&dev->mount->lock);
}

/* Does nothing if the device has been removed already. */
void emstar_registry_remove(struct emstar_device *dev)
{
	mutex_lock(&dev->mount->lock);
	if (!RB_EMPTY_NODE(&dev->in_mount))
		rb_erase(&dev->in_mount, &dev->mount->devices);
	RB_CLEAR_NODE(&dev->in_mount);
	mutex_unlock(&dev->mount->lock);
}

static int is_from(const void *instance, const struct rb_node *node)
{
	return device_of(node)->instance < *(const u64 *)instance;
}

/* The oldest device whose id is at least @instance. It cannot end while the lock is held. */
struct emstar_device *emstar_registry_find_from(struct emstar_mount *mount, u64 instance)
{
	lockdep_assert_held(&mount->lock);

	return device_of(rb_find_first(&instance, &mount->devices, is_from));
}
