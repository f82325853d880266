/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_COLLECTOR_H
#define EMSTAR_COLLECTOR_H

#include <emstar/follow.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: Collectors
 *
 * A collector is for bindings to languages in which a call back from C is slow or unsafe. Its
 * functions are the handlers of watch, follow, frame reader and call events, with the collector as
 * their data. They only copy or keep what they are given. After each emstar_loop_run_once(), the
 * binding takes the items with emstar_collector_peek() and emstar_collector_pop().
 */
struct emstar_collector;

/**
 * struct emstar_collected - what one call of a handler was given; later releases may add members
 * @value: from emstar_collect_value(), or NULL
 * @records: from emstar_collect_records(), or NULL
 * @report: from emstar_collect_report(), or NULL
 * @result: from emstar_collect_result(), or NULL
 * @me: the caller's label of that result
 * @number: counts the collector's items from 1. With it, a binding that was interrupted between
 *          taking an item and removing it can tell that it has the item already.
 * @frame: from emstar_collect_frame(), or NULL
 */
struct emstar_collected {
	const struct emstar_value *value;
	const struct emstar_records *records;
	const struct emstar_report *report;
	const struct emstar_result *result;
	struct emstar_label me;
	uint64_t number;
	const struct emstar_frame *frame;
};

/**
 * emstar_collector_new() - make an empty collector
 * @collector: receives the collector, which the caller frees with emstar_collector_free()
 *
 * Return: 0 or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_collector_new(struct emstar_collector **collector);

/**
 * emstar_collector_free() - free a collector, once the events that use it have ended
 * @collector: the collector, or NULL
 */
EMSTAR_EXPORT void emstar_collector_free(struct emstar_collector *collector);

/**
 * emstar_collector_peek() - get the oldest item, and leave it there
 * @collector: the collector
 * @item: receives the item, or NULL on failure. It is borrowed, with all that it points to, until
 *        it is removed.
 *
 * Return: 0, -EAGAIN if there is none, or -ENOMEM. After -ENOMEM an item has been lost, and the
 * collector gives no more.
 */
EMSTAR_EXPORT int emstar_collector_peek(const struct emstar_collector *collector,
					const struct emstar_collected **item);

/**
 * emstar_collector_pop() - remove the oldest item, if there is one
 * @collector: the collector
 */
EMSTAR_EXPORT void emstar_collector_pop(struct emstar_collector *collector);

/**
 * emstar_collect_value() - an &emstar_value_fn that adds to a collector
 * @event: unused
 * @value: copied
 * @collector: the collector
 *
 * Return: EMSTAR_RENEW.
 */
EMSTAR_EXPORT int emstar_collect_value(struct emstar_event *event, const struct emstar_value *value,
				       void *collector);

/**
 * emstar_collect_records() - an &emstar_records_fn that adds to a collector
 * @event: unused
 * @records: copied
 * @collector: the collector
 *
 * Return: EMSTAR_RENEW.
 */
EMSTAR_EXPORT int emstar_collect_records(struct emstar_event *event,
					 const struct emstar_records *records, void *collector);

/**
 * emstar_collect_frame() - an &emstar_frame_fn that adds to a collector
 * @event: unused
 * @frame: kept until the item is removed
 * @collector: the collector
 *
 * Return: EMSTAR_RENEW.
 */
EMSTAR_EXPORT int emstar_collect_frame(struct emstar_event *event, const struct emstar_frame *frame,
				       void *collector);

/**
 * emstar_collect_report() - an &emstar_report_fn that adds to a collector
 * @event: unused
 * @report: copied, with the device's information and schemas
 * @collector: the collector
 *
 * Return: EMSTAR_RENEW.
 */
EMSTAR_EXPORT int emstar_collect_report(struct emstar_event *event,
					const struct emstar_report *report, void *collector);

/**
 * emstar_collect_result() - an &emstar_cont_fn that adds to a collector
 * @me: kept
 * @you: unused
 * @result: copied
 * @collector: the collector
 */
EMSTAR_EXPORT void emstar_collect_result(struct emstar_label me, struct emstar_label you,
					 const struct emstar_result *result, void *collector);

EMSTAR_END_DECLS

#endif
