// SPDX-License-Identifier: MIT
#include <emstar/buf.h>
#include <emstar/label.h>
#include <emstar/log.h>

#include "base/opts.h"
#include "kselftest_harness.h"

TEST(times_convert_and_saturate)
{
	EXPECT_EQ(5000000000, EMSTAR_SEC(5));
	EXPECT_EQ(500000, EMSTAR_MS(0.5));
	EXPECT_EQ(3, emstar_time_add(1, 2));
	EXPECT_EQ(EMSTAR_FOREVER, emstar_time_add(2, EMSTAR_FOREVER - 1));
}

TEST(options_of_other_ages_are_read)
{
	struct known {
		size_t size, a, b;
	} opts;
	size_t given[] = { 2 * sizeof(size_t), 1, 2, 3 };

	ASSERT_EQ(0, emstar_opts_read(&opts, (struct known *)given));
	EXPECT_TRUE(opts.size == sizeof(opts) && opts.a == 1 && opts.b == 0);
	given[0] = sizeof(given);
	EXPECT_EQ(-E2BIG, emstar_opts_read(&opts, (struct known *)given));
	given[3] = 0;
	ASSERT_EQ(0, emstar_opts_read(&opts, (struct known *)given));
	EXPECT_TRUE(opts.a == 1 && opts.b == 2);
	ASSERT_EQ(0, emstar_opts_read(&opts, NULL));
	EXPECT_TRUE(opts.a == 0 && opts.b == 0);
	given[0] = 0;
	EXPECT_EQ(-EINVAL, emstar_opts_read(&opts, (struct known *)given));
}

TEST(a_buffer_grows_across_every_boundary)
{
	for (int len = 1; len < 600; len++) {
		struct emstar_buf *buf;

		ASSERT_EQ(0, emstar_buf_new(0, &buf));
		ASSERT_EQ(0, emstar_buf_append(buf, "a\0b", 3));
		ASSERT_EQ(0, emstar_buf_printf(buf, "%*d", len, 7));
		ASSERT_EQ(len + 3, emstar_buf_len(buf));
		ASSERT_EQ(0, memcmp("a\0b", emstar_buf_data(buf), 3));
		ASSERT_STREQ("7", emstar_buf_data(buf) + len + 2);
		emstar_buf_free(buf);
	}
}

TEST(an_error_sticks_until_the_buffer_is_reset)
{
	struct emstar_buf *buf;

	ASSERT_EQ(0, emstar_buf_new(4, &buf));
	EXPECT_EQ(0, emstar_buf_puts(buf, "%s"));
	EXPECT_EQ(-EMSGSIZE, emstar_buf_printf(buf, "%d", 123));
	EXPECT_EQ(-EMSGSIZE, emstar_buf_puts(buf, "x"));
	EXPECT_STREQ("%s", emstar_buf_data(buf));
	emstar_buf_reset(buf);
	EXPECT_EQ(0, emstar_buf_printf(buf, "%d", 1234));
	emstar_buf_truncate(buf, 1);
	EXPECT_STREQ("1", emstar_buf_data(buf));
	EXPECT_EQ(NULL, emstar_buf_extend(buf, SIZE_MAX));
	EXPECT_EQ(-EMSGSIZE, emstar_buf_error(buf));
	emstar_buf_free(buf);
}

TEST(a_stale_label_never_names_another_object)
{
	struct emstar_labels *labels, *other;
	struct emstar_label stale, label;
	int object;

	ASSERT_EQ(0, emstar_labels_new(&labels));
	ASSERT_EQ(0, emstar_labels_new(&other));
	ASSERT_EQ(-EINVAL, emstar_labels_add(labels, NULL, &label));
	ASSERT_EQ(0, emstar_labels_add(labels, &object, &stale));
	ASSERT_EQ(0, emstar_labels_add(other, &object, &label));
	EXPECT_EQ(NULL, emstar_labels_get(labels, label));
	EXPECT_EQ(NULL, emstar_labels_get(labels, EMSTAR_LABEL_NIL));
	EXPECT_EQ(NULL, emstar_labels_get(labels, (struct emstar_label){ UINT64_MAX }));
	ASSERT_EQ(&object, emstar_labels_retire(labels, stale));
	for (int i = 0; i < 70000; i++) {
		ASSERT_EQ(0, emstar_labels_add(labels, &object, &label));
		ASSERT_EQ(NULL, emstar_labels_retire(labels, stale));
		ASSERT_EQ(&object, emstar_labels_retire(labels, label));
	}
	emstar_labels_free(labels);
	emstar_labels_free(other);
}

TEST(labels_can_be_retired_during_a_walk)
{
	struct emstar_labels *labels;
	struct emstar_label label;
	int visits[100] = { 0 };
	int *each;

	ASSERT_EQ(0, emstar_labels_new(&labels));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, emstar_labels_add(labels, &visits[i], &label));
	ASSERT_EQ(100, emstar_labels_count(labels));
	label = EMSTAR_LABEL_NIL;
	while ((each = emstar_labels_next(labels, &label))) {
		ASSERT_EQ(each, emstar_labels_retire(labels, label));
		++*each;
	}
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(1, visits[i]);
	ASSERT_EQ(0, emstar_labels_count(labels));
	emstar_labels_free(labels);
}

static void store_error(struct emstar_label me, struct emstar_label you,
			const struct emstar_result *result, void *labels)
{
	int *error = emstar_labels_retire(labels, me);

	if (error)
		*error = result->error;
}

TEST(a_late_result_finds_its_label_stale)
{
	struct emstar_cont cont = { .fn = store_error };
	struct emstar_labels *labels;
	int error = 0;

	ASSERT_EQ(0, emstar_labels_new(&labels));
	cont.data = labels;
	ASSERT_EQ(0, emstar_labels_add(labels, &error, &cont.me));
	emstar_cont_call(cont, EMSTAR_LABEL_NIL, &(struct emstar_result){ .error = -EIO });
	emstar_cont_call(cont, EMSTAR_LABEL_NIL, &(struct emstar_result){ .error = -EPIPE });
	emstar_cont_call((struct emstar_cont){ 0 }, EMSTAR_LABEL_NIL, NULL);
	EXPECT_EQ(-EIO, error);
	emstar_labels_free(labels);
}

static void keep(int level, const char *message, void *buf)
{
	emstar_buf_printf(buf, "%s|", message);
	emstar_log(level, "from the sink");
	errno = EPERM;
}

TEST(messages_are_filtered_cut_and_sent_to_the_sink)
{
	struct emstar_buf *buf;
	char text[100] = "";
	int saved = dup(STDERR_FILENO);
	int ends[2];

	ASSERT_EQ(0, emstar_buf_new(0, &buf));
	ASSERT_EQ(0, pipe(ends));
	dup2(ends[1], STDERR_FILENO);
	emstar_log_set_sink(keep, buf);
	emstar_log(EMSTAR_LOG_DEBUG, "hidden");
	emstar_log_set_level(EMSTAR_LOG_DEBUG);
	errno = EIO;
	emstar_log(EMSTAR_LOG_DEBUG, "%s\n", "100%s");
	emstar_log(EMSTAR_LOG_WARNING, "%*s", EMSTAR_LOG_MAX + 1, "");
	dup2(saved, STDERR_FILENO);

	EXPECT_EQ(EIO, errno);
	EXPECT_EQ(0, strncmp("100%s| ", emstar_buf_data(buf), 7));
	EXPECT_STREQ(" ...|", emstar_buf_data(buf) + 6 + EMSTAR_LOG_MAX - 4);
	ASSERT_GT(read(ends[0], text, sizeof(text) - 1), 0);
	EXPECT_STREQ("base_test: debug: from the sink\nbase_test: warning: from the sink\n", text);
	emstar_buf_free(buf);
}

static void measure(int level, const char *message, void *len)
{
	*(size_t *)len = strlen(message);
}

TEST(a_format_that_cannot_be_printed_is_cut_too)
{
	size_t len = 0;

	/* The C locale has no way to write this character. */
	emstar_log_set_sink(measure, &len);
#define TEN(text) text text text text text text text text text text
	emstar_log(EMSTAR_LOG_ERROR, "%ls" TEN(TEN(TEN("xxx"))), L"\x20ac");
	EXPECT_EQ(EMSTAR_LOG_MAX, len);
}

TEST(a_message_is_not_cut_inside_a_character)
{
	size_t len = 0;

	/* Only two of the first euro sign's three bytes would fit before the dots. */
	emstar_log_set_sink(measure, &len);
	emstar_log(EMSTAR_LOG_ERROR, "%*s\xe2\x82\xac\xe2\x82\xac", EMSTAR_LOG_MAX - 5, "");
	EXPECT_EQ(EMSTAR_LOG_MAX - 2, len);
}

TEST(the_library_knows_its_release)
{
	EXPECT_STREQ(EMSTAR_VERSION, emstar_version());
}

TEST_HARNESS_MAIN
