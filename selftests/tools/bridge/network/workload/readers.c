// SPDX-License-Identifier: MIT
/*
 * Readers of a stream or a status, which reconnect. They log:
 *
 *	got NUMBER LOST AGE TRUE_AGE	AGE is what the device says, and TRUE_AGE what the payload says
 *	damaged LENGTH
 *	up, missed			the device has appeared, or has come and gone unread
 *	down LOST, end LOST		the device or the reader has ended; LOST is the total so far
 */

#include <inttypes.h>

#include <emstar/follow.h>
#include <emstar/watch.h>

#include "workload.h"

static struct emstar_event *reader;

static int note_payload(const char *payload, size_t len, int64_t time, uint64_t lost)
{
	uint64_t number;
	double made_at;

	if (payload_read(payload, len, &number, &made_at))
		note("got %" PRIu64 " %" PRIu64 " %.6f %.6f", number, lost,
		     (double)(emstar_now() - time) / 1e9, shared_time() - made_at);
	else
		note("damaged %zu", len);
	return EMSTAR_RENEW;
}

static int on_record(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	return note_payload(record->data, record->len, record->time, record->lost);
}

static int on_value(struct emstar_event *event, const struct emstar_value *value, void *data)
{
	return note_payload(value->data, value->len, value->time, 0);
}

static int on_report(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	if (report->news == EMSTAR_LINK_UP)
		note("up");
	else if (report->news == EMSTAR_LINK_MISSED)
		note("missed");
	else if (report->news == EMSTAR_LINK_LOST)
		note("down %" PRIu64, emstar_follow_get_lost(event));
	else if (report->news == EMSTAR_LINK_REFUSED)
		must(report->error, report->message);
	return EMSTAR_RENEW;
}

void follow_start(void)
{
	must(emstar_follow_add(loop,
			       EMSTAR_OPTS(follow, .name = options.name, .handler = on_record,
					   .report = on_report,
					   .backlog = EMSTAR_BACKLOG_FROM_FIRST),
			       &reader),
	     options.name);
}

void follow_finish(void)
{
	note("end %" PRIu64, emstar_follow_get_lost(reader));
}

void watch_start(void)
{
	must(emstar_watch_add(loop,
			      EMSTAR_OPTS(watch, .name = options.name, .handler = on_value,
					  .report = on_report),
			      &reader),
	     options.name);
}
