// SPDX-License-Identifier: MIT
/* The rover's motor. It takes requests on motor/drive, and shows what it does in motor/state. */
#include <errno.h>
#include <math.h>

#include "rover.h"

#define MAX_SPEED 2.0F
#define MAX_TURN 1.0F
/* The rover stops if it has had no request for this long, as when its planner has died. */
#define HOLD EMSTAR_SEC(2)

struct motor {
	struct motor_state state;
	struct emstar_event *status, *hold;
};

static float limit(float value, float most)
{
	return fmaxf(-most, fminf(value, most));
}

static int on_drive(struct emstar_event *event, const struct emstar_msg *msg,
		    struct emstar_buf *reply, void *data)
{
	const struct drive *drive = msg->data;
	struct motor *motor = data;

	if (!isfinite(drive->speed) || !isfinite(drive->turn)) {
		emstar_buf_puts(reply, "speed and turn must be finite\n");
		return -EINVAL;
	}
	motor->state = (struct motor_state){
		.speed = limit(drive->speed, MAX_SPEED),
		.turn = limit(drive->turn, MAX_TURN),
		.limited = fabsf(drive->speed) > MAX_SPEED || fabsf(drive->turn) > MAX_TURN,
	};
	emstar_status_notify(motor->status);
	emstar_timer_reset(motor->hold, HOLD);
	return emstar_buf_append(reply, &motor->state, sizeof(motor->state));
}

static int on_silence(struct emstar_event *timer, void *data)
{
	struct motor *motor = data;

	motor->state = (struct motor_state){ 0 };
	emstar_status_notify(motor->status);
	emstar_timer_reset(timer, EMSTAR_FOREVER);
	return EMSTAR_RENEW;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	struct motor *motor = data;
	int err;

	err = emstar_status_add(loop,
				EMSTAR_OPTS(status, .name = "motor/state",
					    .schema = &motor_state_schema, .value = &motor->state),
				&motor->status);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_FOREVER,
						   .handler = on_silence, .data = motor),
				       &motor->hold);
	if (!err)
		err = emstar_request_add(loop,
					 EMSTAR_OPTS(request, .name = "motor/drive",
						     .handler = on_drive, .data = motor,
						     .flags = EMSTAR_DEV_INHERIT,
						     .request_schema = &drive_schema,
						     .reply_schema = &motor_state_schema),
					 NULL);
	return err;
}

int main(int argc, char **argv)
{
	struct motor motor = { 0 };

	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .data = &motor),
				 start);
}
