// SPDX-License-Identifier: MIT
/* Schemas that are declared in C, or put together by hand. */
#include "helpers.h"

enum mode {
	SLOW,
	FAST
};

typedef struct {
	double x;
	uint8_t flag;
} way_point_t;

EMSTAR_SCHEMA(point_schema, way_point_t, EMSTAR_FIELD(x, "m"), EMSTAR_FIELD(flag));

struct route {
	bool GPSFix;
	enum mode mode;
	way_point_t points[2];
	void *unlisted;
	char frame[3];
	int16_t grid[2][3];
};

EMSTAR_SCHEMA(route_schema, struct route, EMSTAR_OPTIONAL(grid, "mm", "rows\nand columns"),
	      EMSTAR_FIELD(GPSFix, NULL, "see [a]"), EMSTAR_FIELD(mode),
	      EMSTAR_CONSTANT(modeFast, FAST, "hurry"), EMSTAR_NESTED(points, point_schema),
	      EMSTAR_FIELD(frame));

TEST(a_declaration_gives_ros_names_in_order_with_all_padding)
{
	EXPECT_STREQ("int32 MODE_FAST=1  # hurry\n"
		     "bool gps_fix  # [] see [a]\n"
		     "uint8[3] emstar_padding_1\n"
		     "uint32 mode\n"
		     "emstar/WayPoint[2] points\n"
		     "uint8[8] emstar_padding_40\n"
		     "char[3] frame\n"
		     "uint8[1] emstar_padding_51\n"
		     "int16[6] grid  # [mm] (optional) rows and columns\n" NEXT_TYPE
		     "emstar/WayPoint\n"
		     "float64 x  # [m]\n"
		     "uint8 flag\n"
		     "uint8[7] emstar_padding_9\n",
		     msg_of(&route_schema));
}

TEST(the_text_gives_back_the_compilers_layout)
{
	char *text = strdup(msg_of(&route_schema));
	struct emstar_schema *schema = parsed(text);

	EXPECT_EQ(sizeof(struct route), schema->size);
	ASSERT_EQ(5, schema->nr_fields);
	EXPECT_EQ(offsetof(struct route, grid), schema->fields[4].offset);
	EXPECT_EQ(NULL, schema->fields[0].unit);
	EXPECT_STREQ(text, msg_of(schema));
	emstar_schema_free(schema);
	free(text);
}

struct __attribute__((packed)) tight {
	uint8_t id;
	double value;
};

EMSTAR_SCHEMA(tight_schema, struct tight, EMSTAR_FIELD(id), EMSTAR_FIELD(value));

TEST(a_packed_structure_is_aligned_on_the_device)
{
	EXPECT_STREQ("uint8 id\nuint8[7] emstar_padding_1\nfloat64 value\n", msg_of(&tight_schema));
	EXPECT_STREQ("id=1 value=2.5", printed(&tight_schema, &(struct tight){ 1, 2.5 }, 0));
}

#define BY_HAND(its_size, ...)                                                                 \
	(&(struct emstar_schema){ "T", its_size, NULL, (struct emstar_field[]){ __VA_ARGS__ }, \
				  ARRAY_LENGTH(((struct emstar_field[]){ __VA_ARGS__ })) })

TEST(two_types_of_one_name_stay_apart)
{
	const struct emstar_schema *a = BY_HAND(1, { "a", EMSTAR_FIELD_INT8 });
	const struct emstar_schema *b = BY_HAND(1, { "b", EMSTAR_FIELD_BOOL });

	EXPECT_STREQ("emstar/T p\nemstar/TVariant2 q\n" NEXT_TYPE "emstar/T\nint8 a\n" NEXT_TYPE
		     "emstar/TVariant2\nbool b\n",
		     msg_of(BY_HAND(2, { "p", EMSTAR_FIELD_NESTED, .nested = a },
				    { "q", EMSTAR_FIELD_NESTED, .offset = 1, .nested = b })));
}

TEST(a_variant_gets_a_name_that_is_free_and_fits)
{
	struct emstar_schema a = *BY_HAND(1, { "a", EMSTAR_FIELD_INT8 });
	struct emstar_schema b = *BY_HAND(1, { "b", EMSTAR_FIELD_INT8 });
	struct emstar_schema c = *BY_HAND(1, { "c", EMSTAR_FIELD_INT8 });
	const struct emstar_schema *all =
		BY_HAND(3, { "p", EMSTAR_FIELD_NESTED, .nested = &a },
			{ "q", EMSTAR_FIELD_NESTED, .offset = 1, .nested = &b },
			{ "r", EMSTAR_FIELD_NESTED, .offset = 2, .nested = &c });
	char long_name[64] = {}, *text;

	a.name = c.name = "U";
	b.name = "UVariant2";
	EXPECT_HAS("emstar/U p\nemstar/UVariant2 q\nemstar/UVariant3 r\n", msg_of(all));
	a.name = b.name = c.name = memset(long_name, 'U', sizeof(long_name) - 1);
	text = strdup(msg_of(all));
	emstar_schema_free(parsed(text));
	free(text);
}

TEST(a_wrong_schema_is_refused_with_the_cause)
{
	const uint32_t type = EMSTAR_FIELD_INT32;

	EXPECT_HAS("a and b overlap", msg_of(BY_HAND(4, { "a", type }, { "b", type })));
	EXPECT_HAS("a lies outside", msg_of(BY_HAND(4, { "a", type, .count = 1U << 30 })));
	EXPECT_HAS("a_x is used twice",
		   msg_of(BY_HAND(8, { "aX", type }, { "a_x", type, .offset = 4 })));
	EXPECT_HAS("'a.b' cannot be a name", msg_of(BY_HAND(4, { "a.b", type })));
	EXPECT_HAS("kept for padding", msg_of(BY_HAND(4, { "emstar_padding_0", type })));
	EXPECT_HAS("'m, s' cannot be a unit", msg_of(BY_HAND(4, { "a", type, .unit = "m, s" })));
	EXPECT_HAS("make it optional", msg_of(BY_HAND(4, { "a", type, .help = "(Optional) b" })));
	EXPECT_HAS("a type or a flag", msg_of(BY_HAND(4, { "a", 99 })));
	EXPECT_HAS("a type or a flag", msg_of(BY_HAND(4, { "a", EMSTAR_FIELD_NESTED })));
	EXPECT_HAS("a type or a flag", msg_of(BY_HAND(4, { "a", type, .reserved = { 1 } })));
	EXPECT_HAS("limit of 1 MiB", msg_of(BY_HAND(2 << 20, { "a", type })));
}

TEST(a_schema_that_contains_itself_is_refused)
{
	struct emstar_field field = { "a", EMSTAR_FIELD_NESTED };
	struct emstar_schema schema = { "T", 1, NULL, &field, 1 };

	field.nested = &schema;
	EXPECT_HAS("nested over 16 deep", msg_of(&schema));
}

TEST_HARNESS_MAIN
