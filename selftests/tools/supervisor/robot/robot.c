// SPDX-License-Identifier: MIT
/*
 * Modules for the tests of cycles:
 *
 *   robot planner            publishes planner/heartbeat, and calls motor/drive until that works
 *   robot motor [passive]    watches planner/heartbeat, and then serves motor/drive
 *   robot mutual NAME        serves its own NAME/state, and watches the other's
 *   robot flood              watches 200 statuses of its own
 */
#include <stdio.h>
#include <string.h>

#include <emstar/emstar.h>

static void print_beat(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	emstar_buf_puts(buf, "alive\n");
}

static int on_drive(struct emstar_event *device, const struct emstar_msg *msg,
		    struct emstar_buf *reply, void *data)
{
	puts("moving");
	return EMSTAR_RENEW;
}

static int on_link(struct emstar_event *call, const struct emstar_report *report, void *data)
{
	if (report->news == EMSTAR_LINK_UP)
		emstar_call_send(call, "go", 2, 0, (struct emstar_cont){}, NULL);
	return EMSTAR_RENEW;
}

/* The reports are ignored, so all that the log says of a refusal comes from the supervisor. */
static int ignore(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	return EMSTAR_RENEW;
}

static int watch(struct emstar_loop *loop, const char *name, uint64_t flags)
{
	return emstar_watch_add(loop,
				EMSTAR_OPTS(watch, .name = name, .report = ignore, .flags = flags),
				NULL);
}

static int publish(struct emstar_loop *loop, const char *name)
{
	return emstar_status_add(loop, EMSTAR_OPTS(status, .name = name, .print = print_beat),
				 NULL);
}

static int add_planner(struct emstar_loop *loop)
{
	int err = publish(loop, "planner/heartbeat");

	if (err)
		return err;
	return emstar_call_add(loop, EMSTAR_OPTS(call, .name = "motor/drive", .report = on_link),
			       NULL);
}

static int add_motor(struct emstar_loop *loop, bool passive)
{
	return watch(loop, "planner/heartbeat", passive ? EMSTAR_CLIENT_PASSIVE : 0) ?:
		       emstar_request_add(loop,
					  EMSTAR_OPTS(request, .name = "motor/drive",
						      .handler = on_drive),
					  NULL);
}

static int add_mutual(struct emstar_loop *loop, const char *self, const char *other)
{
	char own[64], theirs[64];

	snprintf(own, sizeof(own), "%s/state", self);
	snprintf(theirs, sizeof(theirs), "%s/state", other);
	return publish(loop, own) ?: watch(loop, theirs, 0);
}

static int add_flood(struct emstar_loop *loop)
{
	char name[32];
	int err = 0;

	for (int i = 0; i < 200 && !err; i++) {
		snprintf(name, sizeof(name), "flood/%d", i);
		err = publish(loop, name) ?: watch(loop, name, 0);
	}
	return err;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	char **argv = data;

	if (!strcmp(argv[1], "planner"))
		return add_planner(loop);
	if (!strcmp(argv[1], "motor"))
		return add_motor(loop, argv[2]);
	if (!strcmp(argv[1], "flood"))
		return add_flood(loop);
	return add_mutual(loop, emstar_module_get_name(module), argv[2]);
}

int main(int argc, char **argv)
{
	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .data = argv),
				 start);
}
