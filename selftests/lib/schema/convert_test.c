// SPDX-License-Identifier: MIT
/* Matching the fields of two schemas, and telling a request's structure from text. */
#include "helpers.h"
#include "schema/convert.h"
#include "schema/request.h"

FIXTURE(pair)
{
	struct emstar_schema *from, *to;
	struct emstar_conversion conversion;
	struct emstar_buf *buf;
};

FIXTURE_SETUP(pair)
{
	ASSERT_EQ(0, emstar_buf_new(0, &self->buf));
}

static void unmatch(FIXTURE_DATA(pair) * self)
{
	emstar_conversion_release(&self->conversion);
	emstar_schema_free(self->from);
	emstar_schema_free(self->to);
}

FIXTURE_TEARDOWN(pair)
{
	unmatch(self);
	emstar_buf_free(self->buf);
}

/* Gives the cause of a refusal, or "". */
static const char *match(FIXTURE_DATA(pair) * self, const char *from, const char *to)
{
	unmatch(self);
	self->from = parsed(from);
	self->to = parsed(to);
	emstar_buf_reset(self->buf);
	emstar_conversion_init(&self->conversion, self->from, self->to,
			       (struct emstar_sides){ "W", "R" }, self->buf);
	return emstar_buf_data(self->buf);
}

static const char *converted(FIXTURE_DATA(pair) * self, const void *from)
{
	static char to[64];

	memset(to, 0xaa, sizeof(to));
	emstar_convert(&self->conversion, from, to);
	return to;
}

#define HAS(path) emstar_schema_has_field(self->to, self->conversion.absent, path)

TEST_F(pair, fields_are_matched_by_name_at_every_level)
{
	ASSERT_STREQ("", match(self, "int8 n\nP[2] p\nint8 z\n" NEXT_TYPE "P\nint8 y\nint8[2] x",
			       "Q[2] p\nint8 z\nint8 o #(optional)\n" NEXT_TYPE
			       "Q\nint8[2] x\nint8 w #(optional)\nint8 y #(optional)"));
	EXPECT_FALSE(self->conversion.equal);
	EXPECT_EQ(0, memcmp("\3\4\0\2\6\7\0\5\10\0\xaa", converted(self, "\1\2\3\4\5\6\7\10"), 11));
	EXPECT_TRUE(HAS("p") && HAS("p.x") && HAS("p.y") && HAS("z"));
	EXPECT_FALSE(HAS("o") || HAS("p.w") || HAS("n") || HAS("z.z") || HAS("") || HAS(NULL));
}

TEST_F(pair, padding_bools_and_text_are_cleaned)
{
	const char *msg = "bool b\nint16 n\nchar[3] s";

	ASSERT_STREQ("", match(self, msg, msg));
	EXPECT_TRUE(self->conversion.equal);
	EXPECT_EQ(0, memcmp("\1\0nnt\0\0\0", converted(self, "bpnnt\0up"), 8));
}

TEST_F(pair, layouts_of_one_size_need_not_be_equal)
{
	ASSERT_STREQ("", match(self, "int8 a\nint8 b", "int8 b\nint8 a"));
	EXPECT_FALSE(self->conversion.equal);
	ASSERT_STREQ("", match(self, "int8 a\nint8 b", "int8 a\nint8 c #(optional)"));
	EXPECT_FALSE(self->conversion.equal);
	ASSERT_STREQ("", match(self, "int16 a\nint8 b\nint8 c", "int16 a\nint8 b"));
	EXPECT_FALSE(self->conversion.equal);
}

TEST_F(pair, a_mismatch_names_the_field_and_both_sides)
{
	EXPECT_STREQ("the field 'p.x' is needed by R (emstar/P) and is missing from W (emstar/Q, "
		     "which has y, z); add it to W, or make it optional in R",
		     match(self, "Q p\n" NEXT_TYPE "Q\nint8 y\nint8 z",
			   "P p\n" NEXT_TYPE "P\nint8 x"));
	EXPECT_HAS("'a' is int8 in W and uint8 in R", match(self, "int8 a", "uint8 a #(optional)"));
	EXPECT_HAS("'a' is int8[1] in W and int8 in R", match(self, "int8[1] a", "int8 a"));
	EXPECT_HAS("unit 'mm' in W and 'Mm' in R", match(self, "int8 a #[mm]", "int8 a #[Mm]"));
	EXPECT_STREQ("", match(self, "int8 a #[mm]\nint8 b", "int8 a\nint8 b #[s]"));
	EXPECT_HAS("the constant 'GO' is 2 in W and 1 in R",
		   match(self, "int8 HOLD=1\nint8 GO=2\nint8 a", "int8 GO=1\nint8 a"));
	EXPECT_STREQ("", match(self, "int8 GO=0x10\nint8 A=1\nint8 a",
			       "int64 GO=16\nint8 B=1\nint8 a"));
}

TEST_F(pair, a_request_is_text_unless_it_has_the_trailer)
{
	static const char *const texts[] = {
		"speed=15", " speed=1", "sped=1.5", "forward\n", "{\"a\":12}", "speed=\xc3\xa9",
	};

	self->to = parsed("float64 speed");
	EXPECT_TRUE(emstar_request_is_structure(self->to, (char *)&(double){ 1.5 }, 8));
	EXPECT_TRUE(emstar_request_is_structure(self->to, "ABCDEFGH", 8));
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		EXPECT_FALSE(emstar_request_is_structure(self->to, texts[i], 8));
		/* This is the text with its NUL. */
		EXPECT_FALSE(emstar_request_is_structure(self->to, texts[i], 9));
		emstar_buf_reset(self->buf);
		emstar_buf_puts(self->buf, texts[i]);
		ASSERT_EQ(0, emstar_request_finish(self->buf, self->to, NULL));
		EXPECT_TRUE(emstar_request_is_structure(self->to, emstar_buf_data(self->buf),
							emstar_buf_len(self->buf)));
	}
}

TEST_HARNESS_MAIN
