// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Publishing and storing a device's current values: a status, or a request device's usage text. */
#include "connection.h"
#include "latch.h"
#include "modification.h"
#include "trace.h"
#include "value.h"
#include "watchers.h"

static int check_value(const struct emstar_device *dev, const struct emstar_ioc_value *value)
{
	if (value->views & ~emstar_value_views(dev) || value->reserved)
		return -EINVAL;
	if (!(value->views & EMSTAR_VALUE_TEXT) && (value->text || value->text_len))
		return -EINVAL;
	if (!(value->views & EMSTAR_VALUE_BINARY) && (value->binary || value->binary_len))
		return -EINVAL;
	return max(value->text_len, value->binary_len) > dev->max_size ? -EMSGSIZE : 0;
}

/*
 * Makes @snaps the current values, and returns the old ones in @snaps. The server is charged only
 * for the current values.
 */
static int install(struct emstar_device *dev, struct emstar_snapshot **snaps, u32 views, s64 time)
{
	long cost = 0;
	ktime_t now;
	int view;

	lockdep_assert_held(&dev->lock);

	if (dev->ended)
		return -ENODEV;
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		if (snaps[view])
			cost += emstar_snapshot_cost(snaps[view]) -
				emstar_snapshot_cost(dev->views[view].snap);
	}
	if (emstar_device_charge(dev, cost))
		return -EDQUOT;

	now = ktime_get();
	dev->updates++;
	dev->updated = time ? min(emstar_data_time_from_user(time), now) : now;
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		struct emstar_value *value = &dev->views[view];

		if (!snaps[view])
			continue;
		swap(value->snap, snaps[view]);
		value->sequence = dev->updates;
		value->time = dev->updated;
		value->snap->sequence = dev->updates;
		value->snap->time = dev->updated;
		if (value->latch)
			emstar_latch_write(value);
		trace_emstar_publish(dev, view, value->snap->len);
	}
	if (!list_empty(&dev->watchers))
		emstar_watchers_wake(dev, views);
	emstar_modification_note(dev, now);
	return 0;
}

static int publish(struct emstar_device *dev, const struct emstar_ioc_value *value, u32 views,
		   s64 time)
{
	const u64 data[] = { value->text, value->binary };
	const u32 len[] = { value->text_len, value->binary_len };
	struct emstar_snapshot *snaps[EMSTAR_NR_VIEWS] = {};
	int view, err = time < EMSTAR_TIME_MIN ? -EINVAL : check_value(dev, value);

	for (view = 0; view < EMSTAR_NR_VIEWS && !err; view++) {
		if (views & BIT(view))
			snaps[view] = emstar_snapshot_from_user(data[view], len[view]);
		err = PTR_ERR_OR_ZERO(snaps[view]);
	}
	if (!err) {
		emstar_device_lock(dev);
		err = install(dev, snaps, views, time);
		emstar_device_unlock(dev);
	}
	for (view = 0; view < EMSTAR_NR_VIEWS; view++) {
		if (!IS_ERR(snaps[view]))
			emstar_snapshot_put(snaps[view]);
	}
	return err;
}

int emstar_value_publish(struct emstar_device *dev, const struct emstar_ioc_value __user *uarg)
{
	struct emstar_ioc_value value;

	if (copy_from_user(&value, uarg, sizeof(value)))
		return -EFAULT;
	return value.views ? publish(dev, &value, value.views, 0) : -EINVAL;
}

int emstar_value_publish_at(struct emstar_device *dev,
			    const struct emstar_ioc_value_at __user *uarg)
{
	struct emstar_ioc_value_at arg;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (!arg.value.views || arg.reserved)
		return -EINVAL;
	return publish(dev, &arg.value, arg.value.views, arg.time);
}

/* Publishes the first value. The views that it does not name start empty. */
int emstar_value_init(struct emstar_device *dev, const struct emstar_ioc_create *arg)
{
	return publish(dev, &arg->value, emstar_value_views(dev), arg->time);
}

void emstar_value_free(struct emstar_device *dev)
{
	int view;

	for (view = 0; view < EMSTAR_NR_VIEWS; view++)
		emstar_snapshot_put(dev->views[view].snap);
}

void emstar_value_describe(struct emstar_device *dev, struct emstar_connection *conn,
			   struct emstar_ioc_info *info)
{
	const struct emstar_value *value = &dev->views[conn ? conn->view : EMSTAR_VIEW_TEXT];

	info->sequence = value->sequence;
	info->time = emstar_data_time_to_user(value->time);
}
