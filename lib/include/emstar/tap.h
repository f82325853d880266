/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_TAP_H
#define EMSTAR_TAP_H

#include <emstar/link.h>

EMSTAR_BEGIN_DECLS

/**
 * typedef emstar_tap_fn - the handler of a tap's entries
 * @event: the event, valid until the handler returns even if it is destroyed
 * @entry: a request or an outcome, borrowed until the handler returns
 * @data: from the event's options
 *
 * Return: An &enum emstar_verdict.
 */
typedef int (*emstar_tap_fn)(struct emstar_event *event, const struct emstar_tap_entry *entry,
			     void *data);

/**
 * struct emstar_tap_opts - options for emstar_tap_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: a device that takes requests; copied
 * @handler: called with each entry, in order; required
 * @report: called when the state of the link changes; may be NULL
 * @data: passed to the handlers
 * @request_schema: if not NULL, the value of each request comes as this structure, whose fields are
 *                  matched with the server's by name
 * @reply_schema: likewise for successful replies
 */
struct emstar_tap_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	emstar_tap_fn handler;
	emstar_report_fn report;
	void *data;
	const struct emstar_schema *request_schema;
	const struct emstar_schema *reply_schema;
};

/**
 * emstar_tap_add() - tap a device's requests and their outcomes, and again if its server restarts
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Only root and the user who owns the device may tap it; see EMSTAR_CLIENT_TAP. The event reads one
 * batch of entries in a round, with one system call.
 *
 * A device may accept requests after the event was added and before the event has tapped it, as
 * after a restart or while the tap is refused. Each of those counts as two lost entries, one for
 * the request and one for its outcome.
 *
 * Return: As emstar_link_add().
 */
EMSTAR_EXPORT int emstar_tap_add(struct emstar_loop *loop, const struct emstar_tap_opts *opts,
				 struct emstar_event **ref);

/**
 * emstar_tap_get_lost() - count the entries that the handler has missed, or will miss
 * @event: the tap event, or NULL
 *
 * An entry counts from the moment that it is lost, even if the handler has yet to get earlier ones.
 * Entries that were lost after a device's last entry are counted here, and in no entry. This
 * function takes one system call.
 *
 * Return: The entries lost on all the devices that the event has tapped. It never falls. 0 if
 * @event is not a tap event.
 */
EMSTAR_EXPORT uint64_t emstar_tap_get_lost(const struct emstar_event *event);

EMSTAR_END_DECLS

#endif
