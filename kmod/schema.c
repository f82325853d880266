// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A device's schema, which the module stores and never parses. It is part of the device's storage,
 * so it is charged, pinned and freed along with the values or the ring.
 */
#include "schema.h"

/* Call emstar_schema_release() even if this fails. */
int emstar_schema_init(struct emstar_device *dev, const struct emstar_ioc_create *arg)
{
	struct emstar_snapshot *schema;

	if (!arg->schema_len)
		return 0;
	schema = emstar_snapshot_from_user(arg->schema, arg->schema_len);
	if (IS_ERR(schema))
		return PTR_ERR(schema);
	dev->schema = schema;
	dev->schema_len = schema->len;
	return emstar_device_charge(dev, emstar_snapshot_cost(schema));
}

void emstar_schema_release(struct emstar_device *dev)
{
	struct emstar_snapshot *schema = NULL;

	spin_lock(&dev->lock);
	swap(dev->schema, schema);
	spin_unlock(&dev->lock);
	emstar_snapshot_put(schema);
}

int emstar_schema_read(struct emstar_device *dev, const struct emstar_ioc_schema __user *uarg)
{
	struct emstar_snapshot *schema = NULL;
	struct emstar_ioc_schema arg;
	int ret = dev->schema_len;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags)
		return -EINVAL;
	if (!dev->schema_len)
		return 0;
	if (arg.size < dev->schema_len)
		return -EMSGSIZE;

	spin_lock(&dev->lock);
	if (dev->schema)
		schema = emstar_snapshot_get(dev->schema);
	spin_unlock(&dev->lock);
	if (!schema)
		return -ENODEV;

	if (copy_to_user(u64_to_user_ptr(arg.data), schema->data, schema->len))
		ret = -EFAULT;
	emstar_snapshot_put(schema);
	return ret;
}
