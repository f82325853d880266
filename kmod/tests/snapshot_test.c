// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of the cursor of a status's reader. */
#include <kunit/test.h>

#include "snapshot.h"

#define GONE "(gone)"

/* A status device and one file of it */
struct fixture {
	struct emstar_snapshot *value;
	bool ended;
	struct emstar_cursor cursor;
	loff_t pos;
	char got[16];
};

static void publish(struct kunit *test, const char *text)
{
	struct emstar_snapshot *snap = emstar_snapshot_alloc(strlen(text));
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, snap);
	memcpy(snap->data, text, snap->len);
	snap->sequence = f->value ? f->value->sequence + 1 : 1;
	emstar_snapshot_put(f->value);
	f->value = snap;
}

static const char *serve(struct fixture *f, struct emstar_read *read, size_t room)
{
	enum emstar_step step = emstar_cursor_step(&f->cursor, read, f->value->sequence, f->ended);
	size_t len;

	if (step == EMSTAR_STEP_GONE)
		return GONE;
	if (step == EMSTAR_STEP_NEWEST) {
		emstar_snapshot_put(f->cursor.held);
		f->cursor.held = emstar_snapshot_get(f->value);
	}

	len = clamp_t(loff_t, f->cursor.held->len - read->pos, 0, room);
	memset(f->got, 0, sizeof(f->got));
	memcpy(f->got, f->cursor.held->data + read->pos, len);
	emstar_cursor_advance(&f->cursor, f->cursor.held, read, len);
	read->pos += len;
	return f->got;
}

static const char *do_read(struct kunit *test, size_t room)
{
	struct fixture *f = test->priv;
	struct emstar_read read = { f->pos, true };
	const char *got = serve(f, &read, room);

	f->pos = read.pos;
	return got;
}

static const char *do_pread(struct kunit *test, loff_t pos)
{
	struct fixture *f = test->priv;
	struct emstar_read read = { pos, pos == f->pos };

	return serve(f, &read, 15);
}

static bool has_unread(struct kunit *test)
{
	struct fixture *f = test->priv;

	return emstar_cursor_has_unread(&f->cursor, f->value->sequence);
}

static void a_value_comes_whole_and_then_one_end_of_file(struct kunit *test)
{
	publish(test, "abcde");
	KUNIT_EXPECT_STREQ(test, do_read(test, 2), "ab");
	publish(test, "skipped");
	publish(test, "XYZ");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "cde");
	KUNIT_EXPECT_TRUE(test, has_unread(test));
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "XYZ");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
}

static void a_value_is_unread_until_its_last_byte(struct kunit *test)
{
	publish(test, "ab");
	KUNIT_EXPECT_STREQ(test, do_read(test, 1), "a");
	KUNIT_EXPECT_TRUE(test, has_unread(test));
	KUNIT_EXPECT_STREQ(test, do_read(test, 1), "b");
	KUNIT_EXPECT_FALSE(test, has_unread(test));
}

static void an_empty_value_is_read_by_an_end_of_file(struct kunit *test)
{
	publish(test, "");
	KUNIT_EXPECT_TRUE(test, has_unread(test));
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
	KUNIT_EXPECT_FALSE(test, has_unread(test));
	publish(test, "x");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "x");
}

static void only_offset_zero_takes_a_newer_value(struct kunit *test)
{
	publish(test, "old");
	KUNIT_EXPECT_STREQ(test, do_pread(test, 0), "old");
	publish(test, "newer");
	KUNIT_EXPECT_STREQ(test, do_pread(test, 1), "ld");
	KUNIT_EXPECT_STREQ(test, do_pread(test, 3), "");
	KUNIT_EXPECT_STREQ(test, do_pread(test, 3), "");
	KUNIT_EXPECT_STREQ(test, do_pread(test, 0), "newer");
}

static void the_last_value_outlives_the_device(struct kunit *test)
{
	struct fixture *f = test->priv;

	publish(test, "first");
	KUNIT_EXPECT_STREQ(test, do_read(test, 2), "fi");
	publish(test, "last");
	f->ended = true;
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "rst");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "last");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), "");
	KUNIT_EXPECT_STREQ(test, do_read(test, 9), GONE);
	KUNIT_EXPECT_STREQ(test, do_pread(test, 0), GONE);
}

static int init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static void finish(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f) {
		emstar_snapshot_put(f->cursor.held);
		emstar_snapshot_put(f->value);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_value_comes_whole_and_then_one_end_of_file),
	KUNIT_CASE(a_value_is_unread_until_its_last_byte),
	KUNIT_CASE(an_empty_value_is_read_by_an_end_of_file),
	KUNIT_CASE(only_offset_zero_takes_a_newer_value),
	KUNIT_CASE(the_last_value_outlives_the_device),
	{},
};

static struct kunit_suite snapshot_suite = {
	.name = "emstar_snapshot",
	.init = init,
	.exit = finish,
	.test_cases = cases,
};
kunit_test_suite(snapshot_suite);
