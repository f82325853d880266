// SPDX-License-Identifier: MIT
/*
 * A module to copy. It works on a timer, shows its state as skeleton/status, takes "reset" written
 * there, and stops cleanly on SIGTERM or SIGINT. Build a copy with: cc skeleton.c -lemstar
 */
#include <errno.h>
#include <string.h>

#include <emstar/emstar.h>

/* All the module's state, with the references of the events that it needs to reach */
struct skeleton {
	struct emstar_event *status;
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

static int on_stop(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	emstar_loop_quit(emstar_event_get_loop(event), 0);
	return EMSTAR_RENEW;
}

static int stop_on(struct emstar_loop *loop, int signo)
{
	return emstar_signal_add(loop, EMSTAR_OPTS(signal, .signo = signo, .handler = on_stop),
				 NULL);
}

static int run(struct emstar_loop *loop, struct skeleton *s)
{
	int err = stop_on(loop, SIGTERM);

	if (!err)
		err = stop_on(loop, SIGINT);
	if (!err)
		err = emstar_status_add(loop,
					EMSTAR_OPTS(status, .name = "skeleton/status",
						    .print = print, .write = on_write, .data = s),
					&s->status);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_SEC(1),
						   .handler = on_tick, .data = s),
				       NULL);
	if (err)
		return err;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

int main(void)
{
	struct skeleton s = { 0 };
	struct emstar_loop *loop;
	int err = emstar_loop_new(NULL, &loop);

	if (!err)
		err = run(loop, &s);
	if (err)
		emstar_log(EMSTAR_LOG_CRIT, "cannot run: %s", strerror(-err));
	emstar_loop_free(loop);
	return err ? 1 : 0;
}
