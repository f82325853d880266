// SPDX-License-Identifier: MIT
/*
 * The client of neighbours.c: a composite event that passes the new list to a handler at each
 * change, and hides the device, its layout and its restarts. The rest of the file is a module that
 * uses it to print each list.
 */
#include <errno.h>
#include <stdio.h>

#include <emstar/emstar.h>

#include "neighbours.h"

/* The list is borrowed, and is empty when its module has gone. Returns an enum emstar_verdict. */
typedef int (*nearby_fn)(struct emstar_event *event, const struct neighbour *list, size_t count,
			 void *data);

struct nearby {
	struct emstar_event *self;
	nearby_fn handler;
};

static int hand_over(struct nearby *n, const struct neighbour *list, size_t count)
{
	if (n->handler(n->self, list, count, emstar_event_get_data(n->self)) != EMSTAR_RENEW)
		emstar_event_destroy(n->self);
	return EMSTAR_RENEW;
}

static int on_value(struct emstar_event *watch, const struct emstar_value *value, void *data)
{
	return hand_over(data, value->data, value->len / sizeof(struct neighbour));
}

static int on_report(struct emstar_event *watch, const struct emstar_report *report, void *data)
{
	if (report->news == EMSTAR_LINK_REFUSED)
		emstar_log(EMSTAR_LOG_WARNING, "%s", report->message);
	return report->news == EMSTAR_LINK_LOST ? hand_over(data, NULL, 0) : EMSTAR_RENEW;
}

static int nearby_init(struct emstar_event *event, void *state, const void *arg)
{
	struct nearby *n = state;

	n->self = event;
	n->handler = *(const nearby_fn *)arg;
	return emstar_watch_add(emstar_event_get_loop(event),
				EMSTAR_OPTS(watch, .event.parent = event, .name = NEIGHBOURS_DEVICE,
					    .type = NEIGHBOURS_TYPE, .handler = on_value,
					    .report = on_report, .data = n),
				NULL);
}

static const struct emstar_event_kind nearby_kind = {
	.size = sizeof(nearby_kind),
	.name = "nearby",
	.state_size = sizeof(struct nearby),
	.init = nearby_init,
};

static int nearby_add(struct emstar_loop *loop, nearby_fn handler, void *data,
		      struct emstar_event **ref)
{
	return emstar_composite_add(
		loop, EMSTAR_OPTS(composite, .kind = &nearby_kind, .arg = &handler, .data = data),
		ref);
}

static int show(struct emstar_event *event, const struct neighbour *list, size_t count, void *data)
{
	printf("%zu near:", count);
	for (size_t i = 0; i < count; i++)
		printf(" %.*s", (int)sizeof(list->name), list[i].name);
	printf("\n");
	fflush(stdout);
	return EMSTAR_RENEW;
}

int main(int argc, char **argv)
{
	struct emstar_loop *loop;
	int status;

	if (emstar_loop_new(NULL, &loop))
		return 1;
	status = emstar_module_add(loop, EMSTAR_OPTS(module, .argc = &argc, .argv = argv), NULL);
	if (status) {
		status = status == -ESHUTDOWN ? 0 : 2;
	} else if (nearby_add(loop, show, NULL, NULL)) {
		status = 1;
	} else {
		emstar_module_ready(loop);
		status = emstar_loop_run(loop);
	}
	emstar_loop_free(loop);
	return status;
}
