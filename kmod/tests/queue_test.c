// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of the round-robin queue. */
#include <kunit/test.h>

#include "queue.h"

struct fixture {
	struct emstar_queue queue;
	struct emstar_subqueue subqueues[3];
	/* An item's type is its letter. */
	struct emstar_item items[26];
	char taken[27];
};

static int init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	int i;

	if (!f)
		return -ENOMEM;
	emstar_queue_init(&f->queue);
	for (i = 0; i < ARRAY_SIZE(f->subqueues); i++)
		emstar_subqueue_init(&f->subqueues[i]);
	for (i = 0; i < ARRAY_SIZE(f->items); i++)
		f->items[i].type = 'a' + i;
	test->priv = f;
	return 0;
}

static struct emstar_item *item(struct fixture *f, char letter)
{
	return &f->items[letter - 'a'];
}

static void add(struct fixture *f, int subqueue, const char *letters)
{
	for (; *letters; letters++)
		emstar_queue_add(&f->queue, &f->subqueues[subqueue], item(f, *letters));
}

static const char *take(struct fixture *f, int most)
{
	int n = 0;

	while (n < most && !emstar_queue_is_empty(&f->queue))
		f->taken[n++] = emstar_queue_take(&f->queue)->type;
	f->taken[n] = '\0';
	return f->taken;
}

static void an_empty_queue_gives_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_NULL(test, emstar_queue_peek(&f->queue));
	KUNIT_EXPECT_NULL(test, emstar_queue_take(&f->queue));
}

static void subqueues_take_turns_and_keep_their_order(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(f, 0, "abcd");
	add(f, 1, "m");
	add(f, 2, "xy");
	KUNIT_EXPECT_PTR_EQ(test, emstar_queue_peek(&f->queue), item(f, 'a'));
	KUNIT_EXPECT_STREQ(test, take(f, 26), "amxbycd");
}

static void a_latecomer_waits_one_turn(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(f, 0, "abcdefgh");
	KUNIT_EXPECT_STREQ(test, take(f, 2), "ab");
	add(f, 1, "x");
	KUNIT_EXPECT_STREQ(test, take(f, 3), "cxd");
}

static void removal_keeps_the_turn(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(f, 0, "abc");
	add(f, 1, "m");
	add(f, 2, "x");
	emstar_queue_remove(&f->queue, item(f, 'a'));
	emstar_queue_remove(&f->queue, item(f, 'm'));
	KUNIT_EXPECT_NULL(test, item(f, 'a')->subqueue);
	KUNIT_EXPECT_STREQ(test, take(f, 26), "bxc");
}

static void an_item_put_first_passes_only_its_own_subqueue(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(f, 0, "ab");
	add(f, 1, "mn");
	emstar_queue_add_first(&f->queue, &f->subqueues[1], item(f, 'u'));
	emstar_queue_add_first(&f->queue, &f->subqueues[2], item(f, 'v'));
	KUNIT_EXPECT_STREQ(test, take(f, 26), "auvbmn");
}

static void an_urgent_item_hurries_those_before_it(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 urgency;

	emstar_queue_show_urgency(&f->queue, &urgency);
	item(f, 'n')->priority = 9;
	item(f, 'x')->priority = 5;
	add(f, 0, "ab");
	add(f, 2, "x");
	add(f, 1, "mno");
	KUNIT_EXPECT_EQ(test, urgency, 9);
	KUNIT_EXPECT_STREQ(test, take(f, 2), "mn");
	KUNIT_EXPECT_EQ(test, urgency, 5);
	KUNIT_EXPECT_STREQ(test, take(f, 26), "xaob");
	KUNIT_EXPECT_EQ(test, urgency, 0);
}

static void a_change_of_priority_moves_the_subqueue(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(f, 0, "ab");
	add(f, 1, "mno");
	emstar_queue_set_priority(&f->queue, item(f, 'o'), 7);
	emstar_queue_add_first(&f->queue, &f->subqueues[1], item(f, 'u'));
	KUNIT_EXPECT_STREQ(test, take(f, 2), "um");
	emstar_queue_set_priority(&f->queue, item(f, 'o'), 0);
	KUNIT_EXPECT_STREQ(test, take(f, 26), "anbo");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_empty_queue_gives_nothing),
	KUNIT_CASE(subqueues_take_turns_and_keep_their_order),
	KUNIT_CASE(a_latecomer_waits_one_turn),
	KUNIT_CASE(removal_keeps_the_turn),
	KUNIT_CASE(an_item_put_first_passes_only_its_own_subqueue),
	KUNIT_CASE(an_urgent_item_hurries_those_before_it),
	KUNIT_CASE(a_change_of_priority_moves_the_subqueue),
	{},
};

static struct kunit_suite queue_suite = {
	.name = "emstar_queue",
	.init = init,
	.test_cases = cases,
};
kunit_test_suite(queue_suite);
