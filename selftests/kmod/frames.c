// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "frames.h"

int frames_create(const char *path, uint32_t size, uint32_t borrow)
{
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_FRAMES,
		.flags = EMSTAR_DEVICE_PASSIVE,
		.mode = 0666,
		.max_size = size,
		.borrow = borrow,
	};

	return create_with(path, args);
}

struct side frames_serve(const char *path, uint32_t size)
{
	struct side server = { must(frames_create(path, size, 0)), size, PROT_READ | PROT_WRITE };

	server.borrowed = must(ioctl(server.fd, EMSTAR_IOC_BORROW, 0));
	return server;
}

int frames_reserve(int fd, uint32_t hold, uint32_t flags)
{
	return sys(ioctl(fd, EMSTAR_IOC_RESERVE, &(struct emstar_ioc_reserve){ hold, flags }));
}

struct side frames_open(const char *path, uint32_t hold, uint32_t flags)
{
	struct side reader = { must(open(path, O_RDONLY)), .protection = PROT_READ };

	reader.size = info_of(reader.fd).max_size;
	if (hold)
		must(frames_reserve(reader.fd, hold, flags));
	return reader;
}

void frames_unmap(struct side *side)
{
	for (int i = 0; i < MAX_MAPPED; i++)
		if (side->mapped[i])
			must(munmap(side->mapped[i], side->size));
	memset(side->mapped, 0, sizeof(side->mapped));
}

void frames_close(struct side *side)
{
	frames_unmap(side);
	must(close(side->fd));
}

uint8_t *frames_buffer(struct side *side, uint32_t number)
{
	off_t offset = (off_t)number * roundup(side->size, getpagesize());

	must(number < MAX_MAPPED ? 0 : -1);
	if (!side->mapped[number])
		side->mapped[number] = mmap(NULL, side->size, side->protection, MAP_SHARED,
					    side->fd, offset);
	if (!side->mapped[number] || side->mapped[number] == MAP_FAILED)
		abort();
	return side->mapped[number];
}

int frames_exchange(int server, uint32_t buffer, uint32_t len, const char *header)
{
	struct emstar_ioc_exchange args = {
		.header = (uintptr_t)header,
		.header_len = strlen(header),
		.buffer = buffer,
		.len = len,
	};

	return sys(ioctl(server, EMSTAR_IOC_EXCHANGE, &args));
}

void frames_publish(struct side *server, int count)
{
	while (count--) {
		memset(frames_buffer(server, server->borrowed), (int)++server->published,
		       server->size);
		server->borrowed =
			must(frames_exchange(server->fd, server->borrowed, server->size, "h"));
	}
}

long frames_take(int fd, uint64_t replace, uint32_t flags, struct emstar_ioc_frame *frame)
{
	struct emstar_ioc_take args = { .replace = replace, .flags = flags };
	long err = sys(ioctl(fd, EMSTAR_IOC_TAKE, &args));

	if (frame && !err)
		*frame = args.frame;
	return err ?: (long)args.frame.sequence;
}

int frames_release(int fd, uint64_t sequence)
{
	return sys(ioctl(fd, EMSTAR_IOC_RELEASE, &sequence));
}

bool frame_is_whole(struct side *reader, const struct emstar_ioc_frame *frame)
{
	const uint8_t *bytes = frames_buffer(reader, frame->buffer);

	return frame->len == reader->size && bytes[0] == (uint8_t)frame->sequence &&
	       memcmp(bytes, bytes + 1, frame->len - 1) == 0;
}

const struct emstar_ioc_mapped *latch_map(int fd)
{
	void *latch = mmap(NULL, sizeof(struct emstar_ioc_mapped), PROT_READ, MAP_SHARED, fd, 0);

	must(latch == MAP_FAILED ? -1 : 0);
	return latch;
}

int try_map(int fd, size_t len, int protection, int flags, off_t offset)
{
	return mmap(NULL, len, protection, flags, fd, offset) == MAP_FAILED ? -errno : 0;
}

int touch_in_child(const void *address, bool write)
{
	volatile uint8_t *byte = (volatile uint8_t *)address;
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		/* It leaves no core file. */
		prctl(PR_SET_DUMPABLE, 0);
		if (write)
			*byte = 0xee;
		(void)*byte;
		_exit(0);
	}
	must(waitpid(pid, &status, 0));
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
