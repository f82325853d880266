// SPDX-License-Identifier: MIT
/*
 * The rover's camera, which publishes ten 1080p pictures a second as camera/image. There is no real
 * scene, so it draws the sky, the ground and a far red beacon, which moves as the rover turns.
 */
#include <math.h>
#include <string.h>

#include "rover.h"

#define PERIOD EMSTAR_MS(100)
#define WIDTH 1920
#define HEIGHT 1080
#define HORIZON (HEIGHT / 2)
/* In pixels. This gives a view of 90 degrees. */
#define FOCAL_LENGTH (WIDTH / 2.0)
/* The beacon is a square on the horizon, 30 degrees to the left when the camera starts. */
#define BEACON_SIZE 32
#define BEACON_BEARING (M_PI / 6)

struct pixel {
	uint8_t red, green, blue;
};

struct picture {
	struct pixel rows[HEIGHT][WIDTH];
};

struct camera {
	struct emstar_event *motor, *frames;
	double heading;
	int64_t time; /* of the last picture */
};

static const struct pixel sky = { 120, 170, 230 };
static const struct pixel ground = { 110, 90, 60 };
static const struct pixel beacon = { 255, 0, 0 };

/* Fills the rows from @top to just before @bottom with copies of the first. */
static void repeat_row(struct picture *picture, int top, int bottom)
{
	for (int y = top + 1; y < bottom; y++)
		memcpy(picture->rows[y], picture->rows[top], sizeof(picture->rows[y]));
}

static void fill(struct picture *picture, int top, int bottom, struct pixel colour)
{
	for (int x = 0; x < WIDTH; x++)
		picture->rows[top][x] = colour;
	repeat_row(picture, top, bottom);
}

/* A buffer has zeros or an earlier picture, in which only the beacon's rows are out of date. */
static void draw(struct picture *picture, double bearing)
{
	const int top = HORIZON - BEACON_SIZE;
	double middle = cos(bearing) > 0 ? WIDTH / 2.0 - FOCAL_LENGTH * tan(bearing) : INFINITY;

	if (!picture->rows[0][0].blue) {
		fill(picture, 0, top, sky);
		fill(picture, HORIZON, HEIGHT, ground);
	}
	for (int x = 0; x < WIDTH; x++)
		picture->rows[top][x] = fabs(x + 0.5 - middle) < BEACON_SIZE / 2.0 ? beacon : sky;
	repeat_row(picture, top, HORIZON);
}

static int on_tick(struct emstar_event *timer, void *data)
{
	static const struct image header = { WIDTH, HEIGHT, WIDTH * sizeof(struct pixel), "rgb8",
					     FOCAL_LENGTH };
	struct camera *camera = data;
	const struct emstar_value *value = emstar_watch_get_value(camera->motor);
	const struct motor_state *motor = value ? value->data : NULL;
	int64_t now = emstar_now();
	void *buffer;
	int err;

	if (motor)
		camera->heading += motor->turn * (double)(now - camera->time) / EMSTAR_SEC(1);
	camera->time = now;

	err = emstar_frames_borrow(camera->frames, &buffer);
	if (err)
		return err;
	draw(buffer, BEACON_BEARING - camera->heading);
	return emstar_frames_publish(camera->frames, buffer, sizeof(struct picture), &header,
				     sizeof(header), now);
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	struct camera *camera = data;
	int err;

	camera->time = emstar_now();
	/* The camera reads the motor's state at its own rate, so a change need not wake it. */
	err = emstar_watch_add(loop,
			       EMSTAR_OPTS(watch, .name = "motor/state",
					   .schema = &motor_state_schema,
					   .flags = EMSTAR_CLIENT_MAPPED),
			       &camera->motor);
	if (!err)
		err = emstar_frames_add(loop,
					EMSTAR_OPTS(frames, .name = "camera/image",
						    .schema = &image_schema,
						    .max_size = sizeof(struct picture)),
					&camera->frames);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = PERIOD, .handler = on_tick,
						   .data = camera),
				       NULL);
	/* The first picture is there by the time that the module is ready. */
	return err ?: on_tick(NULL, camera);
}

int main(int argc, char **argv)
{
	struct camera camera = { 0 };

	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .data = &camera),
				 start);
}
