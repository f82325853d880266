// SPDX-License-Identifier: MIT
/* How much the loop allocates, and what its tables keep when they cannot grow. */
#include <emstar/label.h>

#include "allocator.h"
#include "fixture.h"

static void churn(struct probe *probe)
{
	FIXTURE_DATA(loop) *self = probe->data;

	emstar_event_destroy(self->b.ref);
	if (add_fd(self->loop, &self->b, self->pair[0], POLLOUT) ||
	    emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .interval = 0), NULL) ||
	    emstar_notify_raise(self->c.ref))
		abort();
}

TEST_F(loop, a_running_loop_does_not_allocate)
{
	long before;

	self->a.action = churn;
	self->a.data = self;
	ASSERT_EQ(0, add_timer(self->loop, &self->a, EMSTAR_US(10)));
	ASSERT_EQ(0, add_notify(self->loop, &self->c));
	before = allocator.calls;
	ASSERT_GT(before, 0);
	ASSERT_TRUE(run_until(self->loop, &self->c, 300));
	ASSERT_EQ(before, (long)allocator.calls);
	ASSERT_GE(self->b.calls, 299);
}

TEST_F(loop, a_timer_takes_at_most_128_bytes)
{
	long before = allocator.bytes;

	for (int i = 0; i < 20000; i++)
		ASSERT_EQ(0, emstar_timer_add(self->loop, EMSTAR_OPTS(timer, .at = 1 + i), NULL));
	ASSERT_GT((long)allocator.bytes, before);
	ASSERT_LE(allocator.bytes - before, 128 * 20000);
}

/* Enough of everything to make each table grow. */
static int build(struct emstar_loop *loop, int fd, int step)
{
	static const struct emstar_event_kind kind = { .size = sizeof(kind), .state_size = 8 };
	static struct probe probes[200];

	probes[step].opts.name = step % 3 ? NULL : "named";
	if (!step)
		return emstar_composite_add(
			loop, EMSTAR_OPTS(composite, .event.name = "x", .kind = &kind), NULL);
	if (step % 2)
		return add_timer(loop, &probes[step], 0);
	return add_fd(loop, &probes[step], fd, POLLOUT);
}

TEST_F(loop, out_of_memory_constructors_fail_cleanly_and_the_loop_recovers)
{
	int failures = 0;

	for (int step = 0; step < 200; step++) {
		int fd = fcntl(self->pair[0], F_DUPFD, 2 * step);
		int err = -ENOMEM;

		for (int count = 0; err; count++) {
			ASSERT_EQ(-ENOMEM, err);
			fail_allocation(count + 1, true);
			err = build(self->loop, fd, step);
			fail_allocation(0, false);
			failures += !!err;
		}
	}
	ASSERT_GE(failures, 6);
	fail_allocation(1, true);
	ASSERT_EQ(199, emstar_loop_run_once(self->loop, 0));
	fail_allocation(0, false);
}

TEST(out_of_memory_buffers_and_label_tables_keep_what_they_have)
{
	struct emstar_label first, label;
	struct emstar_labels *labels;
	struct emstar_buf *buf;
	int err = 0;

	ASSERT_EQ(0, emstar_buf_new(0, &buf));
	ASSERT_EQ(0, emstar_labels_new(&labels));
	ASSERT_EQ(0, emstar_buf_puts(buf, "kept"));
	ASSERT_EQ(0, emstar_labels_add(labels, buf, &first));
	fail_allocation(1, true);
	emstar_buf_printf(buf, "%500s", "");
	while (!err)
		err = emstar_labels_add(labels, buf, &label);
	fail_allocation(0, false);
	EXPECT_EQ(-ENOMEM, err);
	EXPECT_EQ(0, label.value);
	EXPECT_EQ(buf, emstar_labels_get(labels, first));
	EXPECT_EQ(-ENOMEM, emstar_buf_error(buf));
	EXPECT_STREQ("kept", emstar_buf_data(buf));
	emstar_labels_free(labels);
	emstar_buf_free(buf);
}

TEST_HARNESS_MAIN
