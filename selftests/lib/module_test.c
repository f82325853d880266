// SPDX-License-Identifier: MIT
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <emstar/buf.h>
#include <emstar/log.h>
#include <emstar/module.h>

#include "kselftest_harness.h"

FIXTURE(module)
{
	struct emstar_loop *loop;
	struct emstar_buf *log;
	char dir[32];
	char name[256];
	int fd;
};

static void log_to_buf(int level, const char *message, void *buf)
{
	emstar_buf_puts(buf, message);
}

FIXTURE_SETUP(module)
{
	strcpy(self->dir, "/tmp/emstar-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->dir));
	ASSERT_EQ(0, emstar_loop_new(NULL, &self->loop));
	ASSERT_EQ(0, emstar_buf_new(0, &self->log));
	emstar_log_set_sink(log_to_buf, self->log);
	self->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(module)
{
	if (self->name[0] == '/')
		unlink(self->name);
	EXPECT_EQ(0, rmdir(self->dir));
	emstar_loop_free(self->loop);
	emstar_log_set_sink(NULL, NULL);
	emstar_buf_free(self->log);
}

static int listen_at(int fd, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	memcpy(address.sun_path, name, strlen(name));
	if (name[0] == '@')
		address.sun_path[0] = '\0';
	return bind(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + strlen(name));
}

static int ready_at(struct emstar_loop *loop, const char *name)
{
	return setenv("NOTIFY_SOCKET", name, 1) ?: emstar_module_ready(loop);
}

static const char *received(int fd)
{
	static char text[64];
	ssize_t len = recv(fd, text, sizeof(text) - 1, 0);

	text[len < 0 ? 0 : len] = '\0';
	return text;
}

TEST_F(module, ready_goes_to_a_path)
{
	snprintf(self->name, sizeof(self->name), "%s/socket", self->dir);
	ASSERT_EQ(0, listen_at(self->fd, self->name));
	ASSERT_EQ(0, ready_at(self->loop, self->name));
	ASSERT_STREQ("READY=1", received(self->fd));
	ASSERT_STREQ("", received(self->fd));
}

TEST_F(module, ready_goes_to_an_abstract_name_of_the_greatest_length)
{
	snprintf(self->name, sizeof(self->name), "@%-107s", self->dir);
	ASSERT_EQ(0, listen_at(self->fd, self->name));
	ASSERT_EQ(0, ready_at(self->loop, self->name));
	ASSERT_STREQ("READY=1", received(self->fd));

	snprintf(self->name, sizeof(self->name), "@%-108s", self->dir);
	ASSERT_EQ(-ENAMETOOLONG, ready_at(self->loop, self->name));
}

TEST_F(module, with_no_supervisor_there_is_nothing_to_do)
{
	ASSERT_EQ(0, ready_at(self->loop, ""));
	ASSERT_EQ(0, unsetenv("NOTIFY_SOCKET"));
	ASSERT_EQ(0, emstar_module_ready(self->loop));
	ASSERT_EQ(-EINVAL, emstar_module_ready(NULL));
	ASSERT_STREQ("", emstar_buf_data(self->log));
}

TEST_F(module, a_bad_address_is_an_error_that_names_it)
{
	snprintf(self->name, sizeof(self->name), "%s/missing", self->dir);
	ASSERT_EQ(-ENOENT, ready_at(self->loop, self->name));
	ASSERT_NE(NULL, strstr(emstar_buf_data(self->log), self->name));
	ASSERT_EQ(-EAFNOSUPPORT, ready_at(self->loop, "relative"));
}

TEST_HARNESS_MAIN
