// SPDX-License-Identifier: MIT
/* A module that publishes a temperature as the status device thermo/temp. */
#include <math.h>

#include <emstar/emstar.h>

struct thermo {
	struct emstar_event *status;
	double celsius;
};

/* A room that drifts between 19 and 21 degrees stands in for the hardware. */
static double read_sensor(void)
{
	return 20 + sin((double)emstar_now() / EMSTAR_SEC(1));
}

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct thermo *t = data;

	emstar_buf_printf(buf, "%.2f\n", t->celsius);
}

static int tick(struct emstar_event *timer, void *data)
{
	struct thermo *t = data;

	t->celsius = read_sensor();
	emstar_status_notify(t->status); /* print runs once, before the loop sleeps */
	return EMSTAR_RENEW;
}

int main(void)
{
	struct thermo t = { .celsius = read_sensor() };
	struct emstar_loop *loop;

	if (emstar_loop_new(NULL, &loop) ||
	    emstar_status_add(
		    loop, EMSTAR_OPTS(status, .name = "thermo/temp", .print = print, .data = &t),
		    &t.status) ||
	    emstar_timer_add(loop,
			     EMSTAR_OPTS(timer, .interval = EMSTAR_MS(100), .handler = tick,
					 .data = &t),
			     NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}
