// SPDX-License-Identifier: MIT
/* Appends 200 samples a second to gyro/turn. */
#include <math.h>

#include "gateway.h"

static struct emstar_event *stream;

/* Stands in for the hardware: simulates a vehicle that weaves a little. */
static double read_gyro(int64_t time)
{
	return 2 * sin((double)time / EMSTAR_SEC(1));
}

static int sample(struct emstar_event *timer, void *data)
{
	int64_t time = emstar_timer_get_due(timer);
	struct turn turn = { read_gyro(time) };

	emstar_stream_append(stream, &turn, sizeof(turn), time);
	return EMSTAR_RENEW;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	int err = emstar_stream_add(loop,
				    EMSTAR_OPTS(stream, .name = "gyro/turn", .type = TURN_TYPE,
						.record_size = sizeof(struct turn),
						.history = 1000),
				    &stream);

	if (err)
		return err;
	return emstar_timer_add(loop,
				EMSTAR_OPTS(timer, .interval = TURN_PERIOD, .handler = sample,
					    .flags = EMSTAR_TIMER_CATCH_UP),
				NULL);
}

int main(int argc, char **argv)
{
	return emstar_module_run(
		EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = "usage: gyro"), start);
}
