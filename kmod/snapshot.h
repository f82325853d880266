/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A snapshot is one published value. A cursor tracks which of them an open file has read. */
#ifndef _EMSTAR_SNAPSHOT_H
#define _EMSTAR_SNAPSHOT_H

#include <linux/ktime.h>
#include <linux/refcount.h>
#include <linux/slab.h>

/* The value never changes once published, so a reference is all that a reader needs. */
struct emstar_snapshot {
	refcount_t refs;
	u32 len;
	/*
	 * The counter that includes this snapshot's size until it is freed. It is set, under the
	 * device's lock, when the snapshot is first shared with a reader.
	 */
	atomic_long_t *shared_bytes;
	u64 sequence;
	ktime_t time;
	char data[];
};

/* All zeros is a file that has read nothing. The caller provides the locking. */
struct emstar_cursor {
	/* The snapshot that the file's offset refers to */
	struct emstar_snapshot *held;
	/* The sequence number of the last value that was read to its end */
	u64 finished;
	/* The last read gave end of file */
	bool at_eof;
};

/* One read, as input to the cursor */
struct emstar_read {
	loff_t pos;
	/* The read is at the file's own offset: always for read(), not always for pread() */
	bool sequential;
	/*
	 * Out: the read repeats a finished value, so the cursor need not be updated if it gives
	 * bytes
	 */
	bool is_repeat;
};

enum emstar_step {
	EMSTAR_STEP_HELD,
	EMSTAR_STEP_NEWEST,
	EMSTAR_STEP_GONE,
};

struct emstar_snapshot *emstar_snapshot_alloc(u32 len);
void emstar_snapshot_free(struct emstar_snapshot *snap);
struct emstar_snapshot *emstar_snapshot_from_user(u64 data, u32 len);
struct emstar_snapshot *emstar_snapshot_copy(const struct emstar_snapshot *snap);

enum emstar_step emstar_cursor_step(const struct emstar_cursor *cursor, struct emstar_read *read,
				    u64 newest, bool ended);
void emstar_cursor_advance(struct emstar_cursor *cursor, const struct emstar_snapshot *snap,
			   const struct emstar_read *read, size_t copied);

static inline struct emstar_snapshot *emstar_snapshot_get(struct emstar_snapshot *snap)
{
	refcount_inc(&snap->refs);
	return snap;
}

/* May sleep. */
static inline void emstar_snapshot_put(struct emstar_snapshot *snap)
{
	if (snap && refcount_dec_and_test(&snap->refs))
		emstar_snapshot_free(snap);
}

static inline long emstar_snapshot_cost(const struct emstar_snapshot *snap)
{
	return snap ? sizeof(*snap) + snap->len : 0;
}

static inline bool emstar_cursor_has_unread(const struct emstar_cursor *cursor, u64 newest)
{
	return cursor->finished != newest;
}

#endif /* _EMSTAR_SNAPSHOT_H */
