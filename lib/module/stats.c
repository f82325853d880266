// SPDX-License-Identifier: MIT
/*
 * The loop's statistics as a status device. A periodic timer would keep an idle module awake, so a
 * prepare event checks for changes when the loop is about to sleep. If a change comes too soon
 * after the last publication, it sets a timer, and the checks pause until the timer fires.
 */
#include <string.h>

#include <emstar/prepare.h>
#include <emstar/stats.h>
#include <emstar/status.h>
#include <emstar/timer.h>

#include "module/module.h"
#include "service/kind.h"

#define OWN_NAME "(statistics)"
#define MIN_INTERVAL EMSTAR_MS(500)
#define MAX_SIZE ((size_t)256 * 1024)

struct stats_device {
	struct emstar_loop *loop;
	struct emstar_event *status, *check, *timer;
	uint64_t calls; /* as last published */
	int64_t due;
};

/* The module's own handlers are left out, or each publication would cause the next. */
static uint64_t count_calls(const struct emstar_loop *loop)
{
	const struct emstar_stats_row *row;
	uint64_t calls = 0;

	for (size_t i = 0; (row = emstar_stats_get(loop, i)); i++)
		if (strcmp(row->name, OWN_NAME) != 0 &&
		    strcmp(row->name, EMSTAR_WATCHDOG_NAME) != 0)
			calls += row->count;
	return calls;
}

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct stats_device *device = data;

	device->calls = count_calls(device->loop);
	device->due = emstar_loop_now(device->loop) + MIN_INTERVAL;
	emstar_stats_print(device->loop, buf);
}

static int check(struct emstar_event *event, void *data)
{
	struct stats_device *device = data;

	if (count_calls(device->loop) == device->calls)
		return EMSTAR_RENEW;
	if (emstar_loop_now(device->loop) >= device->due) {
		emstar_status_refresh(device->status);
	} else {
		emstar_timer_reset_at(device->timer, device->due);
		emstar_event_pause(event);
	}
	return EMSTAR_RENEW;
}

static int on_due(struct emstar_event *timer, void *data)
{
	struct stats_device *device = data;

	emstar_status_refresh(device->status);
	emstar_event_resume(device->check);
	return EMSTAR_RENEW;
}

static int stats_device_init(struct emstar_event *event, void *state, const void *name)
{
	struct emstar_event_opts child = { .name = OWN_NAME, .parent = event };
	struct stats_device *device = state;
	int err;

	device->loop = emstar_event_get_loop(event);
	err = emstar_status_add(device->loop,
				EMSTAR_OPTS(status, .event = child, .name = name, .print = print,
					    .data = device, .max_size = MAX_SIZE,
					    .flags = EMSTAR_DEV_PASSIVE),
				&device->status);
	if (!err)
		err = emstar_timer_add(device->loop,
				       EMSTAR_OPTS(timer, .event = child,
						   .interval = EMSTAR_FOREVER, .handler = on_due,
						   .data = device),
				       &device->timer);
	if (err)
		return err;
	return emstar_prepare_add(device->loop,
				  EMSTAR_OPTS(prepare, .event = child, .handler = check,
					      .data = device),
				  &device->check);
}

static const struct emstar_event_kind stats_device_kind = {
	.size = sizeof(stats_device_kind),
	.name = "statistics",
	.state_size = sizeof(struct stats_device),
	.init = stats_device_init,
};

int emstar_stats_device_add(struct emstar_event *module, const char *name)
{
	return emstar_kind_add(emstar_event_get_loop(module), &stats_device_kind, name,
			       (struct emstar_event_opts){ .parent = module }, name, NULL, NULL);
}
