// SPDX-License-Identifier: MIT
/* Typed requests as they cross, and a server that restarts with another schema and the same tag. */
#include <inttypes.h>

#include "proxied_bridge.h"

#define OLD_VALUE "#@ value a/B\nint16 left\nint16 right\n"
#define NEW_VALUE "#@ value a/B\nint16 right\nint16 left\n"
#define OLD_REQUEST "#@ request a/B\nint16 left\nint16 right\n"
#define NEW_REQUEST "#@ request a/B\nint16 right\nint16 left\n"

static _Atomic bool drops_frames;
static struct witness mqtt;
static char catalogue[4096];

static int keep_catalogue(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	snprintf(catalogue, sizeof(catalogue), "%.*s", (int)msg->len, (const char *)msg->data);
	return EMSTAR_RENEW;
}

static bool drop_frames(struct packet *packet)
{
	return !drops_frames || (packet->type & 0xf0) != CMD_PUBLISH ||
	       !packet_contains(packet, "emstar-sync/car/frame/");
}

static int create(FIXTURE_DATA(bridge) * self, uint32_t kind, const char *schema)
{
	emstar_server_destroy(self->server);
	return emstar_server_create(EMSTAR_OPTS(server, .name = "device", .kind = kind,
						.flags = EMSTAR_DEV_WRITABLE, .schema_text = schema,
						.type = kind == EMSTAR_REQUEST ? NULL : "same"),
				    &self->server);
}

static int start(FIXTURE_DATA(bridge) * self, uint32_t kind, const char *schema)
{
	int err = rig_connect(&self->rig, &mqtt, (struct emstar_mqtt_opts){});

	if (!err)
		err = emstar_mqtt_subscription_add(self->rig.loop,
						   EMSTAR_OPTS(mqtt_subscription, .mqtt = mqtt.ref,
							       .filter = "emstar-catalogue/car",
							       .handler = keep_catalogue),
						   NULL);
	self->proxies[IMPORTER].edit = drop_frames;
	err = err ?: create(self, kind, schema);
	return err ?: open_import(self, NULL, EMSTAR_ACCESS_CALL);
}

/* Returns once the exporter has the new device, whose id ends in its instance. */
static bool restart_server(FIXTURE_DATA(bridge) * self, uint32_t kind, const char *schema)
{
	char id[32];

	if (create(self, kind, schema))
		return false;
	snprintf(id, sizeof(id), "-%" PRIu64 "\"", emstar_server_get_info(self->server)->instance);
	return SOON(strstr(catalogue, id));
}

static int open_next_import(FIXTURE_DATA(bridge) * self, const char *type)
{
	if (!becomes_ready(emstar_client_get_fd(self->client), POLLRDHUP))
		return -ETIME;
	emstar_client_close(self->client);
	self->client = NULL;
	return open_import(self, type, 0);
}

TEST_F(bridge, each_form_of_a_typed_request_crosses_unchanged)
{
	static const struct {
		const char *data;
		size_t len;
	} forms[] = {
		{ "\1\0\2\0", 4 }, { "\1\0\2\0\0", 5 }, { "left=1 right=2\n", 15 }, { "\0", 1 }
	};

	ASSERT_EQ(0, start(self, EMSTAR_REQUEST, OLD_REQUEST));
	EXPECT_STREQ(OLD_REQUEST, emstar_client_get_info(self->client)->schema_text);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const struct emstar_msg *msg;

		ASSERT_EQ(0, emstar_client_submit(self->client, forms[i].data, forms[i].len,
						  PATIENCE, EMSTAR_LABEL_NIL, NULL));
		msg = next_request(self);
		ASSERT_NE(NULL, msg);
		ASSERT_EQ(forms[i].len, msg->len);
		EXPECT_EQ(0, memcmp(forms[i].data, msg->data, msg->len));
	}
}

/* With no frames, the importer goes on serving the old device. */
static void check_late_request(struct __test_metadata *_metadata, FIXTURE_DATA(bridge) * self,
			       uint32_t kind, const char *schema)
{
	const struct emstar_msg *msg;

	ASSERT_EQ(0, start(self, kind, OLD_REQUEST));
	drops_frames = true;
	ASSERT_TRUE(restart_server(self, kind, schema));
	ASSERT_EQ(0, submit(self, "\1\1\2\2", PATIENCE));
	EXPECT_EQ(-EPROTOTYPE, next_result(self));
	EXPECT_EQ(-EAGAIN, emstar_server_next(self->server, &msg));

	ASSERT_TRUE(restart_server(self, kind, OLD_REQUEST));
	ASSERT_EQ(0, submit(self, "\1\1\2\2", PATIENCE));
	EXPECT_NE(NULL, next_request(self));
}

TEST_F(bridge, a_request_never_reaches_a_server_with_another_layout)
{
	check_late_request(_metadata, self, EMSTAR_REQUEST, NEW_REQUEST);
}

TEST_F(bridge, a_typed_write_never_reaches_a_server_with_no_schema)
{
	check_late_request(_metadata, self, EMSTAR_STATUS, NULL);
}

TEST_F(bridge, a_status_is_made_anew_for_another_schema)
{
	const struct emstar_value *value;

	ASSERT_EQ(0, start(self, EMSTAR_STATUS, OLD_VALUE));
	ASSERT_EQ(0, emstar_server_publish_views(self->server, NULL, 0, "old!", 4));
	ASSERT_EQ(0, emstar_client_select(self->client, "same"));
	ASSERT_TRUE(SOON(!emstar_client_get_value(self->client, &value) && value->len));
	ASSERT_TRUE(restart_server(self, EMSTAR_STATUS, NEW_VALUE));
	ASSERT_EQ(0, open_next_import(self, "same"));
	EXPECT_STREQ(NEW_VALUE, emstar_client_get_info(self->client)->schema_text);
	ASSERT_EQ(0, emstar_client_get_value(self->client, &value));
	EXPECT_EQ(0, value->len);
}

/* While no importer runs, the stream gets "old!", and then restarts and gets "new!". */
static const struct emstar_record *first_record_after_restart(FIXTURE_DATA(bridge) * self,
							      const char *schema)
{
	const struct emstar_record *record = NULL;

	if (start(self, EMSTAR_STREAM, OLD_VALUE) || stop_end(self, IMPORTER, SIGTERM) ||
	    emstar_server_append(self->server, "old!", 4, 0) ||
	    !restart_server(self, EMSTAR_STREAM, schema) ||
	    emstar_server_append(self->server, "new!", 4, 0) || open_next_import(self, "same"))
		return NULL;
	(void)SOON(record || !emstar_client_next_record(self->client, &record));
	return record;
}

TEST_F(bridge, a_record_of_another_schema_counts_as_lost)
{
	const struct emstar_record *record = first_record_after_restart(self, NEW_VALUE);

	ASSERT_NE(NULL, record);
	EXPECT_STREQ(NEW_VALUE, emstar_client_get_info(self->client)->schema_text);
	EXPECT_EQ(0, memcmp("new!", record->data, 4));
	EXPECT_EQ(2, record->sequence);
}

TEST_F(bridge, a_record_of_the_same_schema_outlasts_its_server)
{
	const struct emstar_record *record = first_record_after_restart(self, OLD_VALUE);

	ASSERT_NE(NULL, record);
	EXPECT_EQ(0, memcmp("old!", record->data, 4));
}

TEST_F(bridge, the_longest_schema_crosses_though_it_is_not_utf8)
{
	static char schema[EMSTAR_SCHEMA_TEXT_MAX + 1];

	for (size_t i = 0; i < EMSTAR_SCHEMA_TEXT_MAX; i++)
		schema[i] = (char)(i % 255 + 1);
	ASSERT_EQ(0, start(self, EMSTAR_STATUS, schema));
	EXPECT_EQ(0, strcmp(schema, emstar_client_get_info(self->client)->schema_text));
}

TEST_HARNESS_MAIN
