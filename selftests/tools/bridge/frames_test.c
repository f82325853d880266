// SPDX-License-Identifier: MIT
/* The exporter leaves out frame devices, says so once for each, and goes on with the rest. */
#include <fcntl.h>

#include "proxied_bridge.h"

static int create(const char *name, uint32_t kind, struct emstar_server **server)
{
	return emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = kind,
						.max_size = 4096, .flags = EMSTAR_DEV_CONNECTIONS),
				    server);
}

/* How many lines of a file in the rig's folder have @part */
static int count_lines(const struct rig *rig, const char *name, const char *part)
{
	FILE *file = fopen(rig_path(rig, name), "re");
	char line[512];
	int count = 0;

	while (file && fgets(line, sizeof(line), file))
		count += !!strstr(line, part);
	if (file)
		fclose(file);
	return count;
}

static void start_logged_exporter(FIXTURE_DATA(bridge) * self)
{
	const char *script =
		"exec emstar bridge export -b \"$0\" -n car device cam late 'mark*' 2>\"$1\"";

	self->ends[EXPORTER] = rig_spawn((const char *const[]){
		"sh", "-c", script, self->rig.address, rig_path(&self->rig, "log"), NULL });
}

#define TOLD(name) \
	count_lines(&self->rig, "log", name " is not exported: the bridge does not carry frames")
#define HEALTH_HAS(line) count_lines(&self->rig, "mount/bridge/car/export", line "\n")
#define IS_IMPORTED(name) (!access(rig_path(&self->rig, "mount/nodes/car/" name), F_OK))

TEST_F(bridge, each_frame_device_is_named_once_and_never_opened)
{
	struct emstar_server *cam, *late, *other, *mark;
	const struct emstar_msg *msg;

	ASSERT_EQ(0, create("cam", EMSTAR_FRAMES, &cam));
	ASSERT_EQ(0, create("other", EMSTAR_FRAMES, &other));
	start_logged_exporter(self);
	ASSERT_EQ(0, bridge_device(self, EMSTAR_STREAM));
	EXPECT_EQ(1, TOLD("cam"));
	EXPECT_TRUE(SOON(HEALTH_HAS("left_out 1")));

	ASSERT_EQ(0, create("late", EMSTAR_FRAMES, &late));
	ASSERT_TRUE(SOON(TOLD("late")));
	EXPECT_TRUE(SOON(HEALTH_HAS("left_out 2")));

	/* Once this is imported, there has been another scan. */
	ASSERT_EQ(0, create("mark", EMSTAR_STATUS, &mark));
	ASSERT_TRUE(SOON(IS_IMPORTED("mark")));
	EXPECT_EQ(1, TOLD("cam"));
	EXPECT_EQ(1, TOLD("late"));
	EXPECT_EQ(0, TOLD("other"));
	EXPECT_FALSE(IS_IMPORTED("cam") || IS_IMPORTED("late"));
	EXPECT_EQ(-EAGAIN, emstar_server_next(cam, &msg));
	EXPECT_EQ(-EAGAIN, emstar_server_next(late, &msg));

	emstar_server_destroy(late);
	EXPECT_TRUE(SOON(HEALTH_HAS("left_out 1")));
	emstar_server_destroy(cam);
	emstar_server_destroy(other);
	emstar_server_destroy(mark);
}

TEST_F(bridge, a_name_may_change_between_frames_and_another_kind)
{
	start_logged_exporter(self);
	ASSERT_EQ(0, bridge_device(self, EMSTAR_STREAM));
	emstar_server_destroy(self->server);
	ASSERT_EQ(0, create("device", EMSTAR_FRAMES, &self->server));
	EXPECT_TRUE(SOON(TOLD("device") == 1 && !IS_IMPORTED("device")));

	emstar_server_destroy(self->server);
	ASSERT_EQ(0, create("device", EMSTAR_FRAMES, &self->server));
	EXPECT_TRUE(SOON(TOLD("device") == 2));

	emstar_server_destroy(self->server);
	ASSERT_EQ(0, create("device", EMSTAR_STATUS, &self->server));
	EXPECT_TRUE(SOON(IS_IMPORTED("device") && HEALTH_HAS("left_out 0")));
}

TEST_HARNESS_MAIN
