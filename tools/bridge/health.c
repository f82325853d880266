// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "health.h"
#include "names.h"

#define INTERVAL EMSTAR_SEC(1)

static char *describe(struct health *health)
{
	struct emstar_buf *more = new_buf();
	struct health_figures figures = {};
	char *text;

	health->measure(&figures, more, health->data);
	text = format_text("connected %s\nround_trip_ms %.1f\nbacklog %" PRIu64 "\nlost %" PRIu64
			   "\n%s",
			   figures.is_connected ? "yes" : "no",
			   (double)figures.round_trip / EMSTAR_MS(1), figures.backlog, figures.lost,
			   emstar_buf_data(more));
	emstar_buf_free(more);
	return text;
}

static int on_timer(struct emstar_event *timer, void *data)
{
	struct health *health = data;
	char *text = describe(health);

	if (strcmp(text, health->text))
		emstar_server_publish(health->server, text, strlen(text));
	free(health->text);
	health->text = text;
	health->updated_at = emstar_now();
	return EMSTAR_RENEW;
}

void health_open(struct health *health, struct emstar_loop *loop, const char *node,
		 const char *direction)
{
	int err;

	health->name = format_text("bridge/%s/%s", node, direction);
	health->text = describe(health);
	err = emstar_server_create(EMSTAR_OPTS(server, .name = health->name, .kind = EMSTAR_STATUS,
					       .flags = EMSTAR_DEV_PASSIVE, .text = health->text,
					       .max_size = 4096),
				   &health->server);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER,
						   .handler = on_timer, .data = health),
				       &health->timer);
	if (err)
		fail_explained(EMSTAR_OPTS(explain, .name = health->name,
					   .action = EMSTAR_ACTION_CREATE, .error = err));
}

void health_close(struct health *health)
{
	emstar_event_destroy(health->timer);
	emstar_server_destroy(health->server);
	if (health->server)
		remove_empty_dirs(health->name);
	free(health->name);
	free(health->text);
}

void health_touch(struct health *health)
{
	if (!emstar_timer_is_set(health->timer))
		emstar_timer_reset_at(health->timer, health->updated_at + INTERVAL);
}
