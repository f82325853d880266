// SPDX-License-Identifier: MIT
#include <fcntl.h>

#include <emstar/classic.h>

#include "kselftest_harness.h"
#include "lib/dev/rig.h"

#define PATH RIG_ROOT "/old/count"

static int print_count(status_context_t *context, buf_t *buf)
{
	bufprintf(buf, "%d\n", *(int *)sd_data(context));
	return STATUS_MSG_COMPLETE;
}

static int set_count(status_context_t *context, char *command, size_t size)
{
	if (strcmp(strsep(&command, "\n"), "clear") != 0)
		return -ERANGE;
	*(int *)sd_data(context) = 0;
	return STATUS_WRITE_DONE;
}

static bool reads(int fd, const char *expected)
{
	char text[16] = "";

	return pread(fd, text, sizeof(text) - 1, 0) > 0 && !strcmp(text, expected);
}

static void client(void *arg)
{
	int fd = open(PATH, O_RDWR);

	RIG_CHECK(reads(fd, "8\n"));
	RIG_CHECK(write(fd, "other", 5) < 0 && errno == ERANGE);
	RIG_CHECK(write(fd, "clear\n", 6) == 6);
	RIG_CHECK(reads(fd, "0\n"));
}

TEST(a_classic_status_is_published_written_and_destroyed)
{
	status_context_t *status = NULL;
	int count = 7;
	status_dev_opts_t options = {
		.device = { .devname = "old/count", .device_info = &count },
		.printable = print_count,
		.binary = print_count,
		.write = set_count,
	};
	pid_t pid;

	rig_mount();
	ASSERT_EQ(0, g_status_dev(&options, &status));
	ASSERT_EQ(-1, g_status_dev(&options, NULL));
	ASSERT_EQ(EEXIST, errno);
	count++;
	ASSERT_EQ(0, g_status_dev_notify(status));
	ASSERT_GT(emstar_loop_run_once(emstar_classic_get_loop(), 0), 0);

	pid = rig_fork(client, NULL);
	while (count)
		ASSERT_GT(emstar_loop_run_once(emstar_classic_get_loop(), EMSTAR_SEC(20)), 0);
	ASSERT_EQ(0, rig_join(pid));
	g_event_destroy(status);
	ASSERT_EQ(NULL, status);
	ASSERT_EQ(-1, access(PATH, F_OK));
}

TEST_HARNESS_MAIN
