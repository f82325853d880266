// SPDX-License-Identifier: MIT
/*
 * The rover's inertial sensor, which appends 100 records a second to imu/samples. There is no real
 * body to measure, so it works out from motor/state how one would move.
 */
#include "rover.h"

#define PERIOD EMSTAR_MS(10)
#define GRAVITY 9.81F
/* The share of the way to the motor's speed that the body goes in one period */
#define RESPONSE 0.05F

struct imu {
	struct emstar_event *motor, *samples;
	float speed, yaw_rate;
	int64_t stamp;
};

static int on_tick(struct emstar_event *timer, void *data)
{
	static const struct motor_state at_rest;
	struct imu *imu = data;
	const struct emstar_value *value = emstar_watch_get_value(imu->motor);
	const struct motor_state *motor = value ? value->data : &at_rest;
	float gained = RESPONSE * (motor->speed - imu->speed);
	struct imu_sample sample;

	imu->speed += gained;
	imu->yaw_rate += RESPONSE * (motor->turn - imu->yaw_rate);
	imu->stamp += PERIOD;
	sample = (struct imu_sample){
		.ax = gained * EMSTAR_SEC(1) / PERIOD,
		.ay = imu->speed * imu->yaw_rate,
		.az = GRAVITY,
		.yaw_rate = imu->yaw_rate,
		.stamp = imu->stamp,
	};
	return emstar_stream_append(imu->samples, &sample, sizeof(sample), 0);
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	struct imu *imu = data;
	int err;

	err = emstar_watch_add(
		loop, EMSTAR_OPTS(watch, .name = "motor/state", .schema = &motor_state_schema),
		&imu->motor);
	if (!err)
		err = emstar_stream_add(loop,
					EMSTAR_OPTS(stream, .name = "imu/samples",
						    .schema = &imu_sample_schema),
					&imu->samples);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = PERIOD, .handler = on_tick,
						   .data = imu),
				       NULL);
	/* The first record is there by the time that the module is ready. */
	return err ?: on_tick(NULL, imu) ?: emstar_stream_flush(imu->samples);
}

int main(int argc, char **argv)
{
	struct imu imu = { 0 };

	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .data = &imu),
				 start);
}
