// SPDX-License-Identifier: MIT
/* An honest server of frames and its reader. No call may fail, and no frame may change. */
#include <sys/mman.h>

#include "abuse.h"

static char *map_all_buffers(int fd, int protection)
{
	return (char *)allow(
		(long)mmap(NULL, EMSTAR_BUFFERS_MAX * BLOB_BUFFER, protection, MAP_SHARED, fd, 0));
}

void camera_serve(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_FRAMES,
					  .mode = 0666,
					  .max_size = BLOB_MAX };
	int fd = must(create_with(HONEST_FRAMES, args));
	char *buffers = map_all_buffers(fd, PROT_READ | PROT_WRITE);

	for (long number = allow(ioctl(fd, EMSTAR_IOC_BORROW, 0));; usleep(5000)) {
		void *buffer = buffers + number * BLOB_BUFFER;

		blob_fill(buffer, 0, BLOB_MAX);
		number = allow(blob_exchange(fd, number, buffer));
	}
}

void camera_read(atomic_long *progress)
{
	int fd = allow(open(HONEST_FRAMES, O_RDONLY));
	const char *buffers = map_all_buffers(fd, PROT_READ);

	for (struct emstar_ioc_take args = {};; args.replace = args.frame.sequence) {
		allow(ioctl(fd, EMSTAR_IOC_TAKE, &args));
		usleep(below(30000));
		blob_check_frame(&args.frame, buffers + args.frame.buffer * BLOB_BUFFER);
		++*progress;
	}
}
