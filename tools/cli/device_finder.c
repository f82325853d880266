// SPDX-License-Identifier: MIT

#include <emstar/fd.h>
#include <emstar/notify.h>

#include "device_finder.h"
#include "loop.h"
#include "output.h"

/* @err is the result of reading the list. */
static int report_listed(struct device_finder *finder, int err)
{
	const char *name = *finder->name ? finder->name : NULL;

	if (err)
		return fail_explained(EMSTAR_OPTS(explain, .name = name,
						  .action = EMSTAR_ACTION_LIST, .error = err));
	for (size_t i = 0; i < emstar_listing_count(finder->listing); i++)
		if (finder->on_listed(emstar_listing_device(finder->listing, i), finder->data))
			return EXIT_FAILURE;
	finder->started = true;
	/*
	 * Poll the list only if inotify cannot watch every directory. The list misses no device,
	 * but it changes far more often than devices appear.
	 */
	err = emstar_fd_set_events(finder->changes, finder->new_devices.complete ? 0 : POLLIN);
	return check_client(finder->name, err);
}

static int on_rescan(struct emstar_event *event, void *data)
{
	struct device_finder *finder = data;

	if (report_listed(finder, emstar_listing_update(finder->listing)))
		return quit(event, EXIT_FAILURE);
	return EMSTAR_RENEW;
}

void device_finder_rescan(struct device_finder *finder)
{
	emstar_notify_raise(finder->rescan);
}

static int on_listing_changed(struct emstar_event *event, int fd, uint32_t revents, void *finder)
{
	device_finder_rescan(finder);
	return EMSTAR_RENEW;
}

static void on_device(const char *name, bool created, void *data)
{
	struct device_finder *finder = data;

	if (name)
		finder->on_new(name, created, finder->data);
	else
		device_finder_rescan(finder);
}

int device_finder_start(struct device_finder *finder, struct emstar_loop *loop, const char *name)
{
	int err;

	finder->name = name;
	finder->new_devices = (struct new_devices){ .on_device = on_device, .data = finder };
	new_devices_start(&finder->new_devices, loop, name);
	err = emstar_listing_open(*name ? name : NULL, EMSTAR_LISTING_DEVICES, &finder->listing);
	if (!err)
		err = emstar_notify_add(loop,
					EMSTAR_OPTS(notify, .handler = on_rescan, .data = finder),
					&finder->rescan);
	if (!err)
		err = emstar_fd_add(loop,
				    EMSTAR_OPTS(fd, .fd = emstar_listing_get_fd(finder->listing),
						.events = POLLIN, .handler = on_listing_changed,
						.data = finder),
				    &finder->changes);
	return report_listed(finder, err);
}

void device_finder_release(struct device_finder *finder)
{
	emstar_event_destroy(finder->rescan);
	emstar_event_destroy(finder->changes);
	new_devices_release(&finder->new_devices);
	emstar_listing_close(finder->listing);
}
