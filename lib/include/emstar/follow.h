/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_FOLLOW_H
#define EMSTAR_FOLLOW_H

#include <emstar/link.h>

EMSTAR_BEGIN_DECLS

/* Like EMSTAR_BACKLOG_ALL, but records that the stream has already overwritten count as lost */
#define EMSTAR_BACKLOG_FROM_FIRST (EMSTAR_BACKLOG_ALL - 1)

/**
 * typedef emstar_record_fn - the handler of a stream's records
 * @event: the event, valid until the handler returns even if it is destroyed
 * @record: a whole record, borrowed until the handler returns
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_record_fn)(struct emstar_event *event, const struct emstar_record *record,
				void *data);

/**
 * struct emstar_records - records with no gap between them; later releases may add members
 * @data: their bytes, with nothing between them. So with a schema, it is an array of structures.
 * @len: the bytes of them all
 * @count: how many there are, at least 1
 * @lengths: the length of each
 * @times: the time of each
 * @sequence: the number of the first
 * @lost: how many records were lost just before the first
 */
struct emstar_records {
	const void *data;
	size_t len;
	size_t count;
	const uint32_t *lengths;
	const int64_t *times;
	uint64_t sequence;
	uint64_t lost;
};

/**
 * typedef emstar_records_fn - the handler of a batch of a stream's records
 * @event: the event, valid until the handler returns even if it is destroyed
 * @records: borrowed, with all that it points to, until the handler returns
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_records_fn)(struct emstar_event *event, const struct emstar_records *records,
				 void *data);

/**
 * struct emstar_follow_opts - options for emstar_follow_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: a stream device; copied
 * @type: the type of record that the handler understands, or NULL for any; copied
 * @handler: called with each record, once and in order; required unless there is a @batch_handler
 * @report: called when the state of the link changes; may be NULL
 * @data: passed to the handlers
 * @backlog: how many of the records that are already there to start with: 0 for none, n for the
 *           last n, EMSTAR_BACKLOG_ALL or EMSTAR_BACKLOG_FROM_FIRST. This applies only to a device
 *           that exists when the event is added. If a device appears later, as after a restart,
 *           each of its records from the first is delivered or counted as lost. Unless this is
 *           0, a gap just before the first of those records counts as lost.
 * @max_age: if not 0, EMSTAR_LINK_STALE is reported when the last record's timestamp becomes this
 *           old, whether or not the link is connected, or when no record has arrived within this
 *           time. It is not reported again until there has been another record.
 * @record_size: if not 0, the handler gets only records of this length. Other records are dropped
 *               and count as lost. The first such record from each device is logged.
 * @flags: a set of &enum emstar_client_flags, such as EMSTAR_CLIENT_PASSIVE if this process should
 *         not depend on the server
 * @schema: if not NULL, each record comes as this structure, whose fields are matched with the
 *          server's by name
 * @batch_handler: in place of @handler, gets the records in batches
 */
struct emstar_follow_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	const char *type;
	emstar_record_fn handler;
	emstar_report_fn report;
	void *data;
	uint64_t backlog;
	int64_t max_age;
	size_t record_size;
	uint64_t flags;
	const struct emstar_schema *schema;
	emstar_records_fn batch_handler;
};

/**
 * emstar_follow_add() - follow a stream device, and reconnect if its server restarts
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * The event reads one batch of records in a round, with one system call. Sequence numbers start
 * again from 1 when the device is created again. To write to the stream as well, use
 * emstar_call_add().
 *
 * Return: As emstar_link_add().
 */
EMSTAR_EXPORT int emstar_follow_add(struct emstar_loop *loop, const struct emstar_follow_opts *opts,
				    struct emstar_event **ref);

/**
 * emstar_follow_get_lost() - count the records that the handler has missed
 * @event: the follow event, or NULL
 *
 * A gap that the server declares after its newest record is included once the handler has had all
 * the records before it. The next record still has that gap in its own lost count, but the total
 * has it only once. Looking for such a gap takes up to two system calls.
 *
 * Return: The sum of the lost counts of all records given to the handler, plus the records lost
 * after the last delivered record of each device. It never falls. 0 if @event is not a follow
 * event.
 */
EMSTAR_EXPORT uint64_t emstar_follow_get_lost(const struct emstar_event *event);

/**
 * emstar_follow_has_field() - ask whether the server sends a field of the records
 * @event: the follow event, or NULL
 * @path: the field, such as "pose.x"
 *
 * The answer can change when the server restarts, so ask in the handler.
 *
 * Return: As emstar_client_has_field(); false while there is no connection.
 */
EMSTAR_EXPORT bool emstar_follow_has_field(const struct emstar_event *event, const char *path);

EMSTAR_END_DECLS

#endif
