// SPDX-License-Identifier: MIT
/*
 * A module for the tests of restarts, which knows nothing of them. counter.py does the same.
 *
 * A number that is written to NAME/count adds one to its value, and is appended to NAME/events.
 * An odd number is handled a little later. "hold" is appended and never answered, "drop" destroys
 * NAME/extra, "quit" ends the module with an error, and "frame" publishes one on NAME/frames.
 * NAME/session tells each client about its connection. NAME/gain is a saved option. The count is
 * saved only at the shutdown.
 *
 * The arguments "large" and "plain" change NAME/extra's size, and leave it out.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/emstar.h>

static struct {
	struct emstar_event *count, *events, *extra, *frames;
	const char *variant;
	char file[4096];
	long total;
} counter;

struct later {
	struct emstar_label label;
	long number;
};

struct session {
	bool taken_over;
	int requests;
};

static void print_total(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	emstar_buf_printf(buf, "%ld", counter.total);
}

static int add(long number)
{
	counter.total++;
	return emstar_stream_printf(counter.events, "%ld", number);
}

static int add_later(struct emstar_event *timer, void *data)
{
	struct later *later = data;

	emstar_status_reply(counter.count, later->label, add(later->number));
	return EMSTAR_DONE;
}

static int defer(struct emstar_loop *loop, struct emstar_label label, long number)
{
	struct later *later = malloc(sizeof(*later));
	int err;

	if (!later)
		return -ENOMEM;
	*later = (struct later){ label, number };
	err = emstar_timer_add(loop,
			       EMSTAR_OPTS(timer, .event.free_data = free, .interval = EMSTAR_MS(3),
					   .handler = add_later, .data = later),
			       NULL);
	if (err)
		free(later);
	return err ?: EMSTAR_DEFER;
}

static int publish_frame(void)
{
	void *frame;
	int err = emstar_frames_borrow(counter.frames, &frame);

	return err   ?:
		       emstar_frames_publish(counter.frames, frame,
					     sprintf(frame, "%ld", counter.total), NULL, 0, 0);
}

static int on_write(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	long number = strtol(msg->data, NULL, 10);

	if (!strcmp(msg->data, "hold\n"))
		return emstar_stream_printf(counter.events, "hold") ?: EMSTAR_DEFER;
	if (!strcmp(msg->data, "frame\n"))
		return publish_frame();
	if (!strcmp(msg->data, "drop\n"))
		emstar_event_destroy(counter.extra);
	else if (!strcmp(msg->data, "quit\n"))
		emstar_loop_quit(loop, 1);
	else
		return number % 2 ? defer(loop, msg->label, number) : add(number);
	return EMSTAR_RENEW;
}

static int on_notice(struct emstar_event *event, const struct emstar_msg *msg, void *data)
{
	if (msg->type == EMSTAR_MSG_CONNECT)
		((struct session *)msg->state)->taken_over = msg->taken_over;
	return EMSTAR_RENEW;
}

static int on_session(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *data)
{
	struct session *session = msg->state;

	return emstar_buf_printf(reply, "%s %d\n", session->taken_over ? "old" : "new",
				 ++session->requests);
}

static int save(struct emstar_event *module, void *data)
{
	FILE *file = fopen(counter.file, "w");

	return file && fprintf(file, "%ld\n", counter.total) > 0 && !fclose(file) ? EMSTAR_DONE :
										    -EIO;
}

static void load(void)
{
	char line[32];
	FILE *file;

	snprintf(counter.file, sizeof(counter.file), "%s/total", getenv("COUNTER_FOLDER"));
	file = fopen(counter.file, "r");
	if (file && fgets(line, sizeof(line), file))
		counter.total = strtol(line, NULL, 10);
	if (file)
		fclose(file);
}

static int add_extra(struct emstar_loop *loop)
{
	size_t size = strcmp(counter.variant, "large") ? 100 : 200;

	if (!strcmp(counter.variant, "plain"))
		return 0;
	return emstar_stream_add(loop,
				 EMSTAR_OPTS(stream, .name = "counter/extra", .max_size = size),
				 &counter.extra);
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	int err;

	load();
	err = emstar_stream_add(loop,
				EMSTAR_OPTS(stream, .name = "counter/events", .ring_size = 4 << 20),
				&counter.events);
	err = err   ?:
		      emstar_status_add(loop,
					EMSTAR_OPTS(status, .name = "counter/count",
						    .print = print_total, .write = on_write,
						    .timeout = EMSTAR_SEC(60)),
					&counter.count);
	err = err   ?:
		      emstar_frames_add(
			      loop, EMSTAR_OPTS(frames, .name = "counter/frames", .max_size = 32),
			      &counter.frames);
	err = err   ?:
		      emstar_request_add(loop,
					 EMSTAR_OPTS(request, .name = "counter/session",
						     .handler = on_session, .notice = on_notice,
						     .state_size = sizeof(struct session),
						     .timeout = EMSTAR_SEC(60)),
					 NULL);
	err = err   ?:
		      emstar_option_add(loop,
					EMSTAR_OPTS(option, .name = "counter/gain",
						    .param = { .type = EMSTAR_PARAM_INTEGER,
							       .initial = "1" },
						    .directory = getenv("COUNTER_FOLDER"),
						    .flags = EMSTAR_OPTION_SAVED),
					NULL);
	return err ?: add_extra(loop);
}

int main(int argc, char **argv)
{
	counter.variant = argc > 1 ? argv[1] : "";
	return emstar_module_run(EMSTAR_OPTS(module, .name = "counter", .shutdown = save), start);
}
