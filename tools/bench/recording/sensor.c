// SPDX-License-Identifier: MIT
/*
 * The stream that is recorded. What zstd costs depends on the data, so this is like that of a real
 * sensor: a slow motion, with noise, in the steps of a converter.
 */

#include <math.h>

#include "recording.h"

#define BURST 1000
#define PERIOD 10000 /* ns */
#define JITTER 2000

/* The peers read nothing while they compress a chunk, and this holds what comes meanwhile. */
#define RING_SIZE (4 << 20)

/* The motion is computed for one in so many samples, since the emulator is slow at it. */
#define MOTION_STEP 50

EMSTAR_SCHEMA(sample_schema, struct sample, EMSTAR_FIELD(counter), EMSTAR_FIELD(status),
	      EMSTAR_FIELD(acceleration), EMSTAR_FIELD(rotation), EMSTAR_FIELD(magnetic_field),
	      EMSTAR_FIELD(orientation), EMSTAR_FIELD(temperature));

struct emstar_server *sensor_new(void)
{
	struct emstar_server *server;

	check(!emstar_server_create(EMSTAR_OPTS(server, .name = DEVICE, .kind = EMSTAR_STREAM,
						.schema = &sample_schema, .ring_size = RING_SIZE),
				    &server));
	return server;
}

/* From -1 to 1, and most often near 0 */
static float noise(void)
{
	return (float)(drand48() - drand48());
}

/* Returns what a converter with this @step makes of @value, with up to @spread steps of noise. */
static float convert(float value, float step, float spread)
{
	return (float)(int)(value / step + spread * noise()) * step;
}

static void move(float motion[4], uint32_t counter)
{
	for (int axis = 0; axis < 4; axis++)
		motion[axis] = sinf((float)counter / (float)(700 + 300 * axis) + (float)axis);
}

/* The orientation comes from a filter, so it has no steps. */
static void take_sample(struct sample *sample, const float motion[4])
{
	for (int axis = 0; axis < 3; axis++) {
		float gravity = axis == 2 ? 9.81f : 0;

		sample->acceleration[axis] = convert(gravity + motion[axis], 0.0024f, 16);
		sample->rotation[axis] = convert(0.5f * motion[axis + 1], 0.00027f, 8);
		sample->magnetic_field[axis] = convert(30 + 10 * motion[axis], 0.15f, 4);
	}
	for (int axis = 0; axis < 4; axis++)
		sample->orientation[axis] = 0.5f + 0.1f * motion[axis] + 0.0001f * noise();
	sample->temperature = convert(35, 0.0625f, 2);
}

static void sleep_until(int64_t time)
{
	struct timespec end = { time / EMSTAR_SEC(1), time % EMSTAR_SEC(1) };

	check(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL));
}

void sensor_run(struct emstar_server *server)
{
	struct sample sample = { .status = 1 };
	int64_t time = emstar_now();
	float motion[4];

	srand48(1);
	while (sample.counter < NR_RECORDS) {
		sleep_until(time + BURST * PERIOD);
		for (int i = 0; i < BURST; i++, sample.counter++, time += PERIOD) {
			if (sample.counter % MOTION_STEP == 0)
				move(motion, sample.counter);
			take_sample(&sample, motion);
			check(!emstar_server_queue_append(server, &sample, sizeof(sample),
							  time + lrand48() % JITTER));
		}
		check(!emstar_server_flush(server));
	}
}
