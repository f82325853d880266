/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A ring buffer of a stream's newest records or a tap's unread entries, packed as a framed read
 * gives them. The caller provides the locking.
 */
#ifndef _EMSTAR_RING_H
#define _EMSTAR_RING_H

#include <linux/emstar.h>
#include <linux/types.h>
#include <linux/uio.h>

/*
 * The position of a record. The offset is invalid once the record has been overwritten. A position
 * that follows a record is still ahead of any gap between that record and the next.
 */
struct emstar_position {
	/* Counts real records, from 1 */
	u64 index;
	/* The total of the gaps before this position */
	u64 skipped;
	u32 offset;
	/* The lengths of all earlier records, modulo 2^32 */
	u32 bytes;
};

struct emstar_ring {
	u8 *data;
	u32 size;
	u32 used;
	struct emstar_position oldest;
	/* This is past every gap, even one that no record follows yet. */
	struct emstar_position next;
};

int emstar_ring_init(struct emstar_ring *ring, u32 size);
int emstar_ring_init_paged(struct emstar_ring *ring, u32 size);
void emstar_ring_free(struct emstar_ring *ring);

/*
 * One writer at a time appends in these three steps. Readers never look at the reserved space, so
 * emstar_ring_fill() needs no lock against them, and may fault. If it fails, do not commit.
 */
void emstar_ring_reserve(struct emstar_ring *ring, u32 len);
int emstar_ring_fill(struct emstar_ring *ring, const void __user *data, u32 len);
void emstar_ring_commit(struct emstar_ring *ring, u32 len, s64 time);

u64 emstar_ring_catch_up(const struct emstar_ring *ring, struct emstar_position *pos);
u32 emstar_ring_peek(const struct emstar_ring *ring, const struct emstar_position *pos,
		     bool framed);
u32 emstar_ring_left(const struct emstar_ring *ring, const struct emstar_position *pos,
		     bool framed);
void emstar_ring_skip(const struct emstar_ring *ring, struct emstar_position *pos);
void emstar_ring_take(const struct emstar_ring *ring, struct emstar_position *pos, u8 *to,
		      bool framed);

/* For a ring that never overwrites. Its one reader makes room by dropping what it has read. */
bool emstar_ring_append(struct emstar_ring *ring, const struct kvec *parts, u32 count, s64 time);
int emstar_ring_give(const struct emstar_ring *ring, struct emstar_position *pos,
		     struct iov_iter *to);
void emstar_ring_drop(struct emstar_ring *ring, const struct emstar_position *pos, u32 size);

static inline u32 emstar_record_size(u32 len)
{
	return EMSTAR_PACKED_SIZE(struct emstar_ioc_record, len);
}

/* Uses up @count sequence numbers. Only the writer may call this, between records. */
static inline void emstar_ring_add_gap(struct emstar_ring *ring, u64 count)
{
	ring->next.skipped += count;
}

/* The sequence number of the record at @pos, unless a gap comes first */
static inline u64 emstar_position_sequence(const struct emstar_position *pos)
{
	return pos->index + pos->skipped;
}

/* The records that were overwritten before a reader at @pos came to them */
static inline u64 emstar_ring_missed(const struct emstar_ring *ring,
				     const struct emstar_position *pos)
{
	return pos->index < ring->oldest.index ? ring->oldest.index - pos->index : 0;
}

#endif /* _EMSTAR_RING_H */
