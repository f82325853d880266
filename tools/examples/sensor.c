// SPDX-License-Identifier: MIT
/* "sensor" serves 100 samples a second as imu/tilt; "sensor follow" prints the last 5 and on. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <emstar/emstar.h>

#include "tilt.h"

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

static int serve(struct emstar_loop *loop)
{
	int err = emstar_stream_add(loop,
				    EMSTAR_OPTS(stream, .name = TILT_DEVICE, .type = TILT_TYPE,
						.record_size = sizeof(struct tilt),
						.history = 1000),
				    &stream);

	if (err)
		return err;
	return emstar_timer_add(loop,
				EMSTAR_OPTS(timer, .interval = EMSTAR_MS(10), .handler = measure),
				NULL);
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

static int follow(struct emstar_loop *loop)
{
	return emstar_follow_add(loop,
				 EMSTAR_OPTS(follow, .name = TILT_DEVICE, .type = TILT_TYPE,
					     .handler = show, .backlog = 5,
					     .record_size = sizeof(struct tilt)),
				 NULL);
}

int main(int argc, char **argv)
{
	bool follows = argc == 2 && strcmp(argv[1], "follow") == 0;
	struct emstar_loop *loop;

	if (argc > 1 && !follows) {
		fputs("usage: sensor [follow]\n", stderr);
		return 2;
	}
	if (emstar_loop_new(NULL, &loop) || (follows ? follow(loop) : serve(loop)))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}
