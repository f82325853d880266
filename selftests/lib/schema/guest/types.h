/* SPDX-License-Identifier: MIT */
/* Two releases of one structure, and a server that answers in either. */
#ifndef EMSTAR_SELFTESTS_SCHEMA_TYPES_H
#define EMSTAR_SELFTESTS_SCHEMA_TYPES_H

#include "lib/service/ears.h"

#define PASSIVE(...) EMSTAR_OPTS(server, .flags = EMSTAR_DEV_PASSIVE, __VA_ARGS__)
#define ASSERT_HAS(part, text) ASSERT_NE(NULL, strstr(text, part)) TH_LOG("in '%s'", text)

struct first {
	uint8_t id;
	double speed;
	char name[6];
	int16_t heat;
	void *unlisted;
};

EMSTAR_SCHEMA(first_schema, struct first, EMSTAR_FIELD(id), EMSTAR_FIELD(speed, "m/s"),
	      EMSTAR_FIELD(name), EMSTAR_OPTIONAL(heat));

/* This has lost a field, gained one, and changed their order. */
struct __attribute__((packed)) second {
	char name[6];
	double speed;
	uint8_t id;
	int32_t extra;
};

EMSTAR_SCHEMA(second_schema, struct second, EMSTAR_FIELD(name), EMSTAR_FIELD(speed, "m/s"),
	      EMSTAR_FIELD(id), EMSTAR_OPTIONAL(extra));

/* Every byte that is no part of a field's value is @fill. */
static inline const struct first *filled(int fill, uint8_t id, int16_t heat)
{
	static struct first values[2];
	struct first *value = memset(&values[!fill], fill, sizeof(*value));

	value->id = id;
	value->speed = 1.5;
	strcpy(value->name, "ab");
	value->heat = heat;
	return value;
}

/* These give the address and the size. */
#define FIRST(id) filled(0xaa, id, 9), sizeof(struct first)
#define SECOND(id) &(struct second){ "ab", 1.5, id, 77 }, sizeof(struct second)

/* The heat is 0 if the value has been through a struct second. */
static inline bool is_first(const void *data, size_t len, uint8_t id, int16_t heat)
{
	return len == sizeof(struct first) && !memcmp(data, (char *)filled(0, id, heat), len);
}

#define IS_FIRST(item, id, heat) is_first((item)->data, (item)->len, id, heat)

/* The reply is the request. The id gains 1, and 100 if the optional field was left out. */
static inline int answer_next(struct emstar_event *event, const struct emstar_msg *msg,
			      struct emstar_buf *reply, void *schema)
{
	bool is_old = schema == &first_schema;
	uint8_t *bytes;

	RIG_CHECK(msg->len == ((struct emstar_schema *)schema)->size);
	bytes = memcpy(emstar_buf_extend(reply, msg->len), msg->data, msg->len);
	bytes[is_old ? offsetof(struct first, id) : offsetof(struct second, id)] +=
		emstar_msg_has_field(msg, is_old ? "heat" : "extra") ? 1 : 101;
	if (is_old)
		bytes[1] = 0xaa;
	return EMSTAR_RENEW;
}

static inline void run_motor(void *schema)
{
	struct emstar_loop *loop;

	RIG_CHECK(!emstar_loop_new(NULL, &loop));
	RIG_CHECK(!emstar_request_add(loop,
				      EMSTAR_OPTS(request, .name = "motor", .handler = answer_next,
						  .data = schema, .request_schema = schema,
						  .reply_schema = schema),
				      NULL));
	rig_pause();
	emstar_loop_run(loop);
}

static inline pid_t start_motor(const struct emstar_schema *schema)
{
	pid_t pid = rig_fork(run_motor, (void *)schema);

	rig_await(pid);
	rig_resume(pid);
	return pid;
}

#endif
