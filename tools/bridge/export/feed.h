/* SPDX-License-Identifier: MIT */
/* A feed is the job that sends one export to one importer, as a sequence of items. */
#ifndef EXPORT_FEED_H
#define EXPORT_FEED_H

#include "bridge/sync.h"
#include "source.h"

enum feed_state {
	FEED_BETWEEN_SOURCES,
	FEED_OFFERED, /* and waiting for the importer's want */
	FEED_WANTED,
	FEED_SHOWN,
};

struct feed {
	struct job job;
	enum feed_state state;
	struct source *source;
	uint64_t last_serial; /* of the source whose end was sent last */
	bool importer_has_entry, importer_shows;
	uint64_t sequences[2]; /* of the values that the importer has, or will get from ->items */
	uint64_t next; /* likewise, the number of the first record that it lacks */

	struct emstar_buf *items; /* NULL once they have all been sent */
	size_t sent; /* of ->items */
	size_t turn; /* the bytes that it has sent since it came to the head of the queue */
	uint64_t read_tick; /* when the values in ->items were read */
	uint64_t sent_tick; /* no change before this tick is still to be sent */
	bool has_sent; /* its first offer */
};

enum feed_result {
	FEED_HAS_ITEMS,
	FEED_WAITS,
	FEED_IS_DONE, /* remove it */
};

/*
 * Fills ->items, if it is empty. @importer_start is when the importer started. Unless @may_end, the
 * feed waits before it sends the end of a source.
 */
enum feed_result feed_fill(struct feed *feed, int64_t importer_start, bool may_end);

/* Says that @len more bytes of ->items have been sent. */
void feed_advance(struct feed *feed, size_t len);

/* Returns false if the feed was not waiting for a want. */
bool feed_take_want(struct feed *feed, const struct want *want);

/*
 * Whether the importer may show a status of @owner as it was before a change that came before
 * @tick. An @owner of -1 stands for all.
 */
bool feed_owes_change(const struct feed *feed, pid_t owner, uint64_t tick);

/* How many records or values wait to be sent */
uint64_t feed_backlog(const struct feed *feed);

void feed_remove(struct feed *feed);

#endif
