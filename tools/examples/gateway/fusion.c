// SPDX-License-Identifier: MIT
/* Publishes fusion/pose: the gyro turns the heading, and each fix pulls it towards the course. */
#include <math.h>
#include <stdlib.h>

#include "gateway.h"

static struct emstar_event *status, *gps;
static double heading, gain;

static const struct fix *fix_in(const struct emstar_value *value)
{
	return value && value->len == sizeof(struct fix) ? value->data : NULL;
}

static void print(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	const struct fix *fix = fix_in(emstar_watch_get_value(gps));

	emstar_buf_printf(buf, "{\"heading\":%.1f,\"gain\":%g,\"position\":", heading, gain);
	if (fix)
		emstar_buf_printf(buf, "[%.5f,%.5f]}", fix->latitude, fix->longitude);
	else
		emstar_buf_puts(buf, "null}");
}

static void turn_by(double degrees)
{
	heading = 180 + remainder(heading + degrees - 180, 360);
}

static int on_turn(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	const struct turn *turn = record->data;

	turn_by(turn->degrees_per_second * TURN_PERIOD / EMSTAR_SEC(1));
	emstar_status_notify(status);
	return EMSTAR_RENEW;
}

static int on_fix(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	const struct fix *fix = fix_in(value);

	if (fix)
		turn_by(gain * remainder(fix->course - heading, 360));
	emstar_status_notify(status);
	return EMSTAR_RENEW;
}

static int on_gain(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	gain = strtod(value->data, NULL);
	emstar_status_notify(status);
	return EMSTAR_RENEW;
}

static int on_report(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	emstar_log(EMSTAR_LOG_NOTICE, "%s", report->message);
	emstar_status_notify(status);
	return EMSTAR_RENEW;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	int err = emstar_status_add(loop,
				    EMSTAR_OPTS(status, .name = "fusion/pose", .print = print,
						.text_interval = EMSTAR_MS(500)),
				    &status);

	if (!err)
		err = emstar_watch_add(
			loop, EMSTAR_OPTS(watch, .name = "settings/gain", .handler = on_gain),
			NULL);
	if (!err)
		err = emstar_watch_add(loop,
				       EMSTAR_OPTS(watch, .name = "gps/fix", .type = FIX_TYPE,
						   .handler = on_fix, .report = on_report,
						   .max_age = EMSTAR_SEC(2)),
				       &gps);
	if (!err)
		err = emstar_follow_add(loop,
					EMSTAR_OPTS(follow, .name = "gyro/turn", .type = TURN_TYPE,
						    .record_size = sizeof(struct turn),
						    .handler = on_turn, .report = on_report,
						    .max_age = EMSTAR_SEC(2)),
					NULL);
	return err;
}

int main(int argc, char **argv)
{
	return emstar_module_run(
		EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = "usage: fusion"), start);
}
