// SPDX-License-Identifier: MIT
/*
 * "sensor" serves 100 samples a second as imu/tilt. "sensor follow" prints the last 5 samples, and
 * then each new one.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <emstar/emstar.h>

#include "tilt.h"

#define USAGE "usage: sensor [OPTION]... | sensor follow"

static struct emstar_event *stream;

/* A slow wobble stands in for the hardware. */
static int measure(struct emstar_event *timer, void *data)
{
	int64_t now = emstar_now();
	double seconds = (double)now / EMSTAR_SEC(1);
	struct tilt tilt = { sin(seconds), cos(seconds) };

	emstar_stream_append(stream, &tilt, sizeof(tilt), now);
	return EMSTAR_RENEW;
}

static int serve(struct emstar_loop *loop, int argc, char **argv)
{
	int err = emstar_module_add(
		loop, EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = USAGE), NULL);

	if (err)
		return err == -ESHUTDOWN ? 0 : 2;
	if (argc > 1) {
		emstar_log(EMSTAR_LOG_ERROR, USAGE);
		return 2;
	}
	if (emstar_stream_add(loop,
			      EMSTAR_OPTS(stream, .name = TILT_DEVICE, .type = TILT_TYPE,
					  .record_size = sizeof(struct tilt), .history = 1000),
			      &stream) ||
	    emstar_timer_add(
		    loop, EMSTAR_OPTS(timer, .interval = EMSTAR_MS(10), .handler = measure), NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

static int show(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	const struct tilt *tilt = record->data;

	if (record->lost)
		printf("lost %" PRIu64 "\n", record->lost);
	printf("%" PRIu64 ": pitch %.3f, roll %.3f\n", record->sequence, tilt->pitch, tilt->roll);
	fflush(stdout);
	return EMSTAR_RENEW;
}

/* This is a plain client and takes no module name, so any number of them can run at once. */
static int follow(struct emstar_loop *loop)
{
	if (emstar_follow_add(loop,
			      EMSTAR_OPTS(follow, .name = TILT_DEVICE, .type = TILT_TYPE,
					  .handler = show, .backlog = 5,
					  .record_size = sizeof(struct tilt)),
			      NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

int main(int argc, char **argv)
{
	bool follows = argc == 2 && strcmp(argv[1], "follow") == 0;
	struct emstar_loop *loop;
	int status;

	if (emstar_loop_new(NULL, &loop))
		return 1;
	status = follows ? follow(loop) : serve(loop, argc, argv);
	emstar_loop_free(loop);
	return status;
}
