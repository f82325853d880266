// SPDX-License-Identifier: MIT
/* The largest frame. Its buffers take much of a small machine's memory. */
#include "frames.h"
#include "kselftest_harness.h"

FIXTURE(largest){};

FIXTURE_SETUP(largest)
{
	enter_sandbox();
	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "frame_quota=768m"));
}

FIXTURE_TEARDOWN(largest)
{
}

TEST_F_TIMEOUT(largest, a_frame_of_256_mib_arrives, 280)
{
	struct emstar_ioc_frame frame;
	struct side server, reader;

	EXPECT_EQ(-EMSGSIZE, frames_create("cam", EMSTAR_FRAME_MAX + 1, 0));
	server = frames_serve("cam", EMSTAR_FRAME_MAX);
	reader = frames_open("cam", 1, 0);
	server.borrowed = must(frames_exchange(server.fd, server.borrowed, 0, ""));
	frames_buffer(&server, server.borrowed)[EMSTAR_FRAME_MAX - 1] = 'z';
	must(frames_exchange(server.fd, server.borrowed, EMSTAR_FRAME_MAX, ""));

	ASSERT_EQ(2, frames_take(reader.fd, 0, 0, &frame));
	EXPECT_EQ(EMSTAR_FRAME_MAX, frame.len);
	EXPECT_EQ('z', frames_buffer(&reader, frame.buffer)[EMSTAR_FRAME_MAX - 1]);
}

TEST_HARNESS_MAIN
