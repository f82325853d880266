// SPDX-License-Identifier: MIT
/* Values as words and as JSON. */
#include <float.h>
#include <math.h>

#include "schema/value_scan.h"
#include "helpers.h"

#define POINTS "P[2] p\n" NEXT_TYPE "P\nint8 x\nint8 y 7\n"

static int error;
static struct emstar_schema *known;

/* Gives the value as words, or the cause of a refusal. */
static const char *rescan(const char *msg, const char *text, char *const *words, size_t flags)
{
	struct emstar_schema *schema = parsed(msg);
	struct emstar_buf *value, *out = scratch();

	if (emstar_buf_new(0, &value))
		abort();
	error = emstar_schema_scan_known(EMSTAR_OPTS(scan, .schema = schema, .text = text,
						     .len = text ? strlen(text) : 0, .words = words,
						     .flags = flags),
					 known, value);
	if (error)
		emstar_buf_puts(out, emstar_buf_data(value));
	else
		emstar_schema_print(out, schema, emstar_buf_data(value), 0);
	emstar_buf_free(value);
	emstar_schema_free(schema);
	return emstar_buf_data(out);
}

static const char *scanned(const char *msg, const char *text)
{
	return rescan(msg, text, NULL, 0);
}

struct all {
	int64_t low;
	uint64_t high;
	double reals[7];
	float singles[3];
	int8_t small;
	bool on;
	char text[10];
};

EMSTAR_SCHEMA(all_schema, struct all, EMSTAR_FIELD(low), EMSTAR_FIELD(high), EMSTAR_FIELD(reals),
	      EMSTAR_FIELD(singles), EMSTAR_FIELD(small), EMSTAR_FIELD(on), EMSTAR_FIELD(text));

static bool reads_back(const struct all *value, uint32_t flags)
{
	const char *text = printed(&all_schema, value, flags);
	struct emstar_buf *buf;
	bool same;

	if (emstar_buf_new(0, &buf))
		abort();
	same = !emstar_schema_scan(EMSTAR_OPTS(scan, .schema = &all_schema, .text = text,
					       .len = strlen(text)),
				   buf) &&
	       !memcmp(emstar_buf_data(buf), (const char *)value, sizeof(*value));
	emstar_buf_free(buf);
	return same;
}

TEST(extremes_are_printed_exactly_and_read_back)
{
	const struct all value = {
		INT64_MIN,
		UINT64_MAX,
		{ -0.0, NAN, -INFINITY, 0.1, 0.1 + 0.2, DBL_MAX, 3 },
		{ 0.1F, FLT_MAX, 16777216 },
		-128,
		true,
		"\"\\\n\t\x01 \xc3\xa9=#",
	};

	EXPECT_STREQ("low=-9223372036854775808 high=18446744073709551615 "
		     "reals=[-0,NaN,-Infinity,0.1,0.30000000000000004,1.7976931348623157e+308,3] "
		     "singles=[0.1,3.4028235e+38,16777216] small=-128 on=true "
		     "text=\"\\\"\\\\\\n\\t\\u0001 \xc3\xa9=#\"",
		     printed(&all_schema, &value, 0));
	EXPECT_HAS("\"reals\":[-0.0,\"NaN\",\"-Infinity\",0.1,",
		   printed(&all_schema, &value, EMSTAR_PRINT_JSON));
	EXPECT_TRUE(reads_back(&value, 0));
	EXPECT_TRUE(reads_back(&value, EMSTAR_PRINT_JSON));
}

TEST(any_finite_real_reads_back)
{
	struct all value = { .reals[1] = DBL_TRUE_MIN, .singles[1] = FLT_TRUE_MIN };
	uint64_t bits = 1;

	for (int i = 0; i < 1000; i++) {
		bits = bits * 6364136223846793005 + 1442695040888963407;
		memcpy(value.reals, &bits, sizeof(double));
		memcpy(value.singles, (char *)&bits + 3, sizeof(float));
		if (!isnan(value.reals[0]) && !isnan(value.singles[0]))
			ASSERT_TRUE(reads_back(&value, i % 2 * EMSTAR_PRINT_JSON));
	}
}

TEST(a_field_may_be_written_in_several_ways)
{
	const char *points = "p[0].x=1 p[0].y=7 p[1].x=2 p[1].y=3";

	EXPECT_STREQ(points, scanned(POINTS, "p[1].y=3\tp[1].x=2 p[0].x=1\r\n"));
	EXPECT_STREQ(points, scanned(POINTS, "p=[{\"x\":1}, {\"x\":2,\"y\":3}]"));
	EXPECT_STREQ(points, scanned(POINTS, "{ \"p\" : [{\"x\":1},{\"y\":3,\"x\":2}]}"));
	EXPECT_STREQ("max_x=[10,16,3,5]", scanned("int8[4] max_x", "maxX=[010, 0x10, 3.0, +5]"));
	EXPECT_STREQ("m=[2,2]", scanned("int8 FAST=2\nint8[2] m", "m=[fast,\"FAST\"]"));
	EXPECT_STREQ("s=\"\xf0\x9f\x98\x80/\"", scanned("char[5] s", "s=\"\\ud83d\\ude00\\/\""));
	EXPECT_STREQ("s=\"\" t=\"b\"", scanned("char[2] s\nchar[2] t", "s= t=b"));
	EXPECT_STREQ("s=\"\\\"a b\\\\\"",
		     rescan("char[8] s", NULL, (char *[]){ "s=\"a b\\", 0 }, 0));
}

TEST(a_field_is_not_lost_in_the_text_of_an_argument)
{
	const char *msg = "char[16] s\nint8 n 1";

	EXPECT_HAS("n: it is inside the text", rescan(msg, NULL, (char *[]){ "s=a n=0", 0 }, 0));
	EXPECT_STREQ("s=\"a n=0\" n=2", rescan(msg, NULL, (char *[]){ "s=a n=0", "n=2", 0 }, 0));
	EXPECT_STREQ("s=\"n=0\\u0001n.\" n=1", rescan(msg, NULL, (char *[]){ "s=n=0\1n.", 0 }, 0));
	EXPECT_STREQ("s=\"a b\" n=0", rescan(msg, NULL, (char *[]){ "n=0 s=\"a b\"", 0 }, 0));
}

TEST(a_constant_does_not_change_a_literal)
{
	const char *msg = "int8 ON=0\nint8 TRUE=0\nint8 INFINITY=9\nbool[2] b\nfloat32[2] f";

	EXPECT_STREQ("b=[true,true] f=[Infinity,9]",
		     scanned(msg, "b=[true,on] f=[Infinity,INFINITY]"));
}

TEST(a_refusal_names_the_field)
{
	static const struct {
		const char *msg, *text, *cause;
		int error;
	} cases[] = {
		{ "int8 a", "a=128", "a: '128' does not fit in int8", -ERANGE },
		{ "uint64 a", "a=-1", "from 0 to 18446744073709551615", -ERANGE },
		{ "uint64 a", "a=18446744073709551616", "does not fit", -ERANGE },
		{ "int64 a", "a=-9223372036854775809", "does not fit", -ERANGE },
		{ "float32 a", "a=1e39", "does not fit in float32", -ERANGE },
		{ "char[2] a", "a=abc", "there is room for 2", -ERANGE },
		{ "int8 a", "a=1.5", "is not an integer" },
		{ "float32 a", "a=1,5", "is not a number" },
		{ "bool a", "a=2", "is not true or false" },
		{ "int8 a", "{\"a\":\"1\"}", "take off the quotes" },
		{ "int8 a", "b=1", "no field 'b'; the fields are a" },
		{ "int8 a", "a=1 a=1", "a: it is given twice" },
		{ "int8 a", "", "a: it is missing" },
		{ "int8 a # (optional)", "{}", "a: it is missing" },
		{ "float32 a 1", "{\"a\":null}", "a: it is null" },
		{ "int8 a", "a", "expected '='" },
		{ "int8 a", "a[0]=1", "takes no index" },
		{ "int8 a", "{\"a\":1", "but the text ends" },
		{ "int8 a", "{\"a\":1} {\"a\":2}", "nothing after the object" },
		{ "int8[2] a", "a=[1]", "only 1 are given" },
		{ "int8[2] a", "a=[1,2,3]", "more are given" },
		{ "int8[2] a", "a[2]=1", "from 0 to 1" },
		{ "int8[2] a", "a[0]=1", "a[1]: it is missing" },
		{ POINTS, "p[0].x=1", "p[1].x: it is missing" },
		{ "char[8] a", "{\"a\":1}", "text in double quotes" },
		{ "char[8] a", "a=\"b", "no closing quote" },
		{ "char[8] a", "a=\"\\ud83d\"", "an escape" },
		{ "char[8] a", "a=\"\\u0000\"", "cannot have a NUL" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		EXPECT_HAS(cases[i].cause, scanned(cases[i].msg, cases[i].text));
		EXPECT_EQ(cases[i].error ?: -EINVAL, error);
	}
}

TEST(a_request_may_leave_out_an_optional_field)
{
	const char *msg = "int8 a\nint8 b # (optional)";

	EXPECT_STREQ("a=1 b=0", rescan(msg, "a=1", NULL, EMSTAR_SCAN_REQUEST));
	EXPECT_STREQ("a=1 b=0", rescan(msg, "{\"a\":1,\"b\":null}", NULL, EMSTAR_SCAN_REQUEST));
	EXPECT_HAS("a: it is missing", rescan(msg, "b=1", NULL, EMSTAR_SCAN_REQUEST));
}

TEST(only_the_fields_that_the_caller_knows_are_dropped)
{
	known = parsed("int8 a\nint8 b\nint8 d\nint8 e\nint8 f");
	EXPECT_STREQ("a=1", scanned("int8 a", "{\"b\":[{\"c\":\"]}\"},2],\"a\":1}"));
	EXPECT_STREQ("a=1", scanned("int8 a", "b[1].c=[1, 2] d=\"x y\" e= f=x[ a=1"));
	EXPECT_HAS("g", scanned("int8 a", "a=1 g=2"));
	EXPECT_EQ(-EINVAL, error);
	emstar_schema_free(known);
	known = NULL;
}

TEST(only_a_long_value_is_shortened)
{
	struct emstar_schema *schema = parsed("int8[1023] a\n" POINTS);
	static const char zeros[1027];

	EXPECT_HAS("a=[0,0,0,0,0,0,0,0,...] p[0].x=0", printed(schema, zeros, EMSTAR_PRINT_BRIEF));
	EXPECT_EQ(NULL, strstr(printed(schema, zeros, 0), "..."));
	EXPECT_STREQ("failed", printed(schema, zeros, EMSTAR_PRINT_BRIEF | EMSTAR_PRINT_JSON));
	emstar_schema_free(schema);
	schema = parsed("int8[1024] a");
	EXPECT_EQ(NULL, strstr(printed(schema, zeros, EMSTAR_PRINT_BRIEF), "..."));
	emstar_schema_free(schema);
}

TEST_HARNESS_MAIN
