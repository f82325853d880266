// SPDX-License-Identifier: MIT
/* The peer: a CUSE device, on libfuse's low-level interface with one thread. */

#define FUSE_USE_VERSION 35
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */

#include <fcntl.h>
#include <fuse3/cuse_lowlevel.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "devices.h"

static int fd;

static void on_open(fuse_req_t req, struct fuse_file_info *file)
{
	fuse_reply_open(req, file);
}

static void on_read(fuse_req_t req, size_t len, off_t offset, struct fuse_file_info *file)
{
	fuse_reply_buf(req, message(0), size);
}

/* The reply takes the place of the request, so it has to differ. */
static void on_ioctl(fuse_req_t req, int cmd, void *arg, struct fuse_file_info *file,
		     unsigned int flags, const void *in, size_t in_len, size_t out_len)
{
	*(long *)in += 256;
	fuse_reply_ioctl(req, 0, in, in_len);
}

static void on_created(void *data)
{
	ready();
}

static void serve(void)
{
	static const struct cuse_lowlevel_ops ops = {
		.init_done = on_created,
		.open = on_open,
		.read = on_read,
		.ioctl = on_ioctl,
	};
	char name[64], *argv[] = { "cuse", "-f", "-s", NULL };
	const char *settings[] = { name };

	snprintf(name, sizeof(name), "DEVNAME=%s", device_name);
	stamp(message(0), 7);
	cuse_lowlevel_main(3, argv,
			   &(struct cuse_info){ .dev_info_argc = 1, .dev_info_argv = settings },
			   &ops, NULL);
}

void cuse_open(void)
{
	char path[64];

	choose_name();
	spawn(serve);
	snprintf(path, sizeof(path), "/dev/%s", device_name);
	fd = open(path, O_RDWR);
	check(fd >= 0);
}

void cuse_read(long ops)
{
	while (ops--)
		check(is_stamped(message(0), read(fd, message(0), size), 7));
}

void cuse_call(long ops)
{
	while (ops--) {
		stamp(message(0), ops);
		check(!ioctl(fd, _IOC(_IOC_READ | _IOC_WRITE, 'B', 1, size), message(0)) &&
		      is_stamped(message(0), size, ops + 256));
	}
}
