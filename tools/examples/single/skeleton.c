// SPDX-License-Identifier: MIT
/*
 * A module to copy. It works on a timer, shows its state as skeleton/status, takes "reset" written
 * there, and stops cleanly on SIGTERM or SIGINT. Build a copy with:
 *
 *	cc skeleton.c $(pkg-config --cflags --libs emstar)
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <emstar/emstar.h>

/* All the module's state, with the references of the events that it needs to reach */
struct skeleton {
	struct emstar_event *status;
	int argc;
	char **argv;
	unsigned long ticks;
};

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct skeleton *s = data;

	emstar_buf_printf(buf, "ticks: %lu\n", s->ticks);
}

static int on_write(struct emstar_event *status, const struct emstar_msg *msg, void *data)
{
	struct skeleton *s = data;

	if (strcmp(msg->data, "reset") != 0 && strcmp(msg->data, "reset\n") != 0)
		return -EINVAL; /* the write fails, and the device stays */
	s->ticks = 0;
	return EMSTAR_RENEW;
}

/* Handlers run one at a time and must not block. Give long work to a job. */
static int on_tick(struct emstar_event *timer, void *data)
{
	struct skeleton *s = data;

	s->ticks++;
	emstar_status_notify(s->status);
	return EMSTAR_RENEW;
}

/* To finish later, return EMSTAR_DEFER and call emstar_module_finish() then. */
static int on_shutdown(struct emstar_event *module, void *data)
{
	struct skeleton *s = data;

	emstar_log(EMSTAR_LOG_INFO, "stopping after %lu ticks", s->ticks);
	return EMSTAR_DONE;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	struct skeleton *s = data;
	char name[PATH_MAX];
	int err;

	if (s->argc > 1) {
		emstar_log(EMSTAR_LOG_ERROR, "unknown argument '%s'; try --help", s->argv[1]);
		return 2;
	}
	(void)snprintf(name, sizeof(name), "%s/status", emstar_module_get_name(module));
	err = emstar_status_add(loop,
				EMSTAR_OPTS(status, .name = name, .print = print, .write = on_write,
					    .data = s),
				&s->status);
	/* -ENOTTY means that emstar is not mounted. That is logged, and the work can go on. */
	if (err && err != -ENOTTY)
		return err;
	return emstar_timer_add(loop,
				EMSTAR_OPTS(timer, .event.name = "tick", .interval = EMSTAR_SEC(1),
					    .handler = on_tick, .data = s),
				NULL);
}

int main(int argc, char **argv)
{
	struct skeleton s = { .argc = argc, .argv = argv };

	return emstar_module_run(EMSTAR_OPTS(module, .name = "skeleton", .argc = &s.argc,
					     .argv = argv, .version = "skeleton 1.0",
					     .usage = "usage: skeleton [OPTION]...",
					     .shutdown = on_shutdown, .data = &s),
				 start);
}
