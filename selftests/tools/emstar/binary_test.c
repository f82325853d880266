// SPDX-License-Identifier: MIT
/* The command with binary views and typed records, which no shell script can serve. */

#include <stdlib.h>
#include <sys/mount.h>

#include <emstar/server.h>

#include "kselftest_harness.h"
#include "output.h"

TEST(binary_data_is_raw_or_hex)
{
	struct emstar_server *status, *stream;
	char root[] = "/tmp/emstar-XXXXXX";

	ASSERT_NE(NULL, mkdtemp(root));
	ASSERT_EQ(0, mount("emstar", root, "emstar", 0, NULL));
	setenv("EMSTAR_ROOT", root, 1);
	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "pose", .kind = EMSTAR_STATUS,
						      .type = "pose/1", .text = "north\n",
						      .binary = "\1\n\xff", .binary_len = 3),
					  &status));
	ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "imu", .kind = EMSTAR_STREAM,
						      .type = "imu/2"),
					  &stream));
	ASSERT_EQ(0, emstar_server_append(stream, "a\0", 2, 77));

	EXPECT_STREQ("north\n6100", output_of("emstar get pose imu"));
	EXPECT_STREQ("\1\n\xff", output_of("emstar get --binary pose"));
	EXPECT_STREQ("imu: 6100\npose: 010aff", output_of("emstar watch -b -n 2 -t 60 | sort"));
	EXPECT_STREQ("{\"name\":\"imu\",\"event\":\"record\",\"type\":\"imu/2\",\"hex\":\"6100\","
		     "\"sequence\":1,\"time_ns\":77}",
		     output_of("emstar watch --json imu -n 1 -t 60"));
	EXPECT_NE(NULL, strstr(output_of("emstar ls"), " pose/1 "));

	emstar_server_destroy(stream);
	emstar_server_destroy(status);
	EXPECT_EQ(0, umount(root));
	rmdir(root);
}

TEST_HARNESS_MAIN
