// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of a stream's ring buffer. */
#include <kunit/test.h>

#include "ring.h"

#define HEADER sizeof(struct emstar_ioc_record)
#define RING_SIZE 128

static u8 byte_of(u64 sequence, u32 index)
{
	return sequence * 31 + index;
}

/* Stands in for emstar_ring_fill(), which wants user memory. */
static void append(struct emstar_ring *ring, u32 len)
{
	u64 sequence = emstar_position_sequence(&ring->next);
	u32 i;

	emstar_ring_reserve(ring, len);
	for (i = 0; i < len; i++)
		ring->data[(ring->next.offset + HEADER + i) % ring->size] = byte_of(sequence, i);
	emstar_ring_commit(ring, len, sequence * 1000);
}

static void expect_record(struct kunit *test, struct emstar_position *pos, u32 len, bool framed)
{
	const struct emstar_ring *ring = test->priv;
	u8 got[RING_SIZE] __aligned(8);
	struct emstar_ioc_record *header = (void *)got;
	u64 sequence = emstar_position_sequence(pos);
	u32 i;

	KUNIT_ASSERT_EQ(test, emstar_ring_peek(ring, pos, framed),
			framed ? emstar_record_size(len) : len);
	emstar_ring_take(ring, pos, got, framed);
	if (framed) {
		KUNIT_ASSERT_EQ(test, header->sequence, sequence);
		KUNIT_ASSERT_EQ(test, header->time, sequence * 1000);
		KUNIT_ASSERT_EQ(test, header->len, len);
		KUNIT_ASSERT_EQ(test, header->reserved, 0);
	}
	for (i = 0; i < len; i++)
		KUNIT_ASSERT_EQ(test, got[(framed ? HEADER : 0) + i], byte_of(sequence, i));
}

static void a_full_ring_drops_only_what_it_must(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	int i;

	for (i = 0; i < RING_SIZE / emstar_record_size(8); i++)
		append(ring, 8);
	KUNIT_EXPECT_EQ(test, ring->used, RING_SIZE);
	KUNIT_EXPECT_EQ(test, ring->oldest.index, 1);

	append(ring, 1);
	KUNIT_EXPECT_EQ(test, ring->oldest.index, 2);
	append(ring, 9);
	KUNIT_EXPECT_EQ(test, ring->oldest.index, 4);
}

static void a_record_is_whole_wherever_it_wraps(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	struct emstar_position text, framed;
	u32 offset, len;

	for (offset = 0; offset < RING_SIZE; offset += 8) {
		for (len = 1; len <= RING_SIZE - HEADER; len++) {
			ring->next.offset = offset;
			ring->oldest = ring->next;
			ring->used = 0;
			text = ring->next;
			framed = ring->next;

			append(ring, len);
			expect_record(test, &text, len, false);
			expect_record(test, &framed, len, true);
			KUNIT_ASSERT_EQ(test, text.offset, ring->next.offset);
			KUNIT_ASSERT_EQ(test, emstar_ring_peek(ring, &text, false), 0);
		}
	}
}

static void catching_up_counts_what_was_overwritten(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	struct emstar_position pos = ring->oldest;
	int i;

	for (i = 0; i < 10; i++)
		append(ring, 8);
	KUNIT_EXPECT_EQ(test, emstar_ring_missed(ring, &pos), 6);
	KUNIT_EXPECT_EQ(test, emstar_ring_catch_up(ring, &pos), 6);
	KUNIT_EXPECT_EQ(test, emstar_ring_catch_up(ring, &pos), 0);
	for (i = 0; i < 4; i++)
		expect_record(test, &pos, 8, true);
	KUNIT_EXPECT_EQ(test, emstar_ring_peek(ring, &pos, true), 0);
}

static void a_reservation_that_is_given_up_takes_no_number(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	struct emstar_position pos = ring->oldest;

	append(ring, 8);
	emstar_ring_reserve(ring, RING_SIZE - HEADER);
	KUNIT_EXPECT_EQ(test, emstar_ring_catch_up(ring, &pos), 1);
	KUNIT_EXPECT_EQ(test, emstar_ring_peek(ring, &pos, false), 0);

	append(ring, 5);
	KUNIT_EXPECT_EQ(test, pos.index, 2);
	expect_record(test, &pos, 5, true);
}

static void a_position_passes_a_gap_with_the_record_after_it(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	struct emstar_position pos = ring->oldest;

	emstar_ring_add_gap(ring, 10);
	KUNIT_EXPECT_EQ(test, emstar_ring_peek(ring, &pos, true), 0);
	KUNIT_EXPECT_EQ(test, emstar_ring_left(ring, &pos, true), 0);
	append(ring, 8);
	append(ring, 8);
	emstar_ring_add_gap(ring, 100);
	KUNIT_EXPECT_EQ(test, emstar_position_sequence(&pos), 1);

	emstar_ring_skip(ring, &pos);
	KUNIT_EXPECT_EQ(test, emstar_position_sequence(&pos), 12);
	expect_record(test, &pos, 8, true);
	KUNIT_EXPECT_EQ(test, emstar_position_sequence(&pos), 13);
	KUNIT_EXPECT_EQ(test, emstar_position_sequence(&ring->next), 113);
}

static void gaps_take_no_room_and_are_not_missed(struct kunit *test)
{
	struct emstar_ring *ring = test->priv;
	struct emstar_position pos = ring->oldest;
	int i;

	for (i = 0; i < 10; i++) {
		emstar_ring_add_gap(ring, 1ULL << 40);
		append(ring, 8);
	}
	KUNIT_EXPECT_EQ(test, emstar_ring_catch_up(ring, &pos), 6);
	KUNIT_EXPECT_EQ(test, pos.skipped, 6ULL << 40);
}

static int init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct emstar_ring), GFP_KERNEL);
	return test->priv ? emstar_ring_init(test->priv, RING_SIZE) : -ENOMEM;
}

static void finish(struct kunit *test)
{
	if (test->priv)
		emstar_ring_free(test->priv);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_full_ring_drops_only_what_it_must),
	KUNIT_CASE(a_record_is_whole_wherever_it_wraps),
	KUNIT_CASE(catching_up_counts_what_was_overwritten),
	KUNIT_CASE(a_reservation_that_is_given_up_takes_no_number),
	KUNIT_CASE(a_position_passes_a_gap_with_the_record_after_it),
	KUNIT_CASE(gaps_take_no_room_and_are_not_missed),
	{},
};

static struct kunit_suite ring_suite = {
	.name = "emstar_ring",
	.init = init,
	.exit = finish,
	.test_cases = cases,
};
kunit_test_suite(ring_suite);
