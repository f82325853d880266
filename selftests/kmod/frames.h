/* SPDX-License-Identifier: MIT */
/* Frame devices and mappings, through the raw ABI. */
#ifndef SELFTESTS_KMOD_FRAMES_H
#define SELFTESTS_KMOD_FRAMES_H

#include <sys/mman.h>

#include "helpers.h"

/* The most buffers that one side of a test maps */
#define MAX_MAPPED 64

/* A server or a reader, with its mappings */
struct side {
	int fd;
	uint32_t size;
	int protection;
	uint8_t *mapped[MAX_MAPPED];
	int borrowed; /* a server's buffer */
	uint64_t published;
};

/* A passive device of mode 0666, so that the test can read its own */
int frames_create(const char *path, uint32_t size, uint32_t borrow);

/* Creates such a device, and borrows a buffer. */
struct side frames_serve(const char *path, uint32_t size);

/* With a @hold of 0, the reader reserves nothing. */
struct side frames_open(const char *path, uint32_t hold, uint32_t flags);
void frames_unmap(struct side *side);
void frames_close(struct side *side);

uint8_t *frames_buffer(struct side *side, uint32_t number);
int frames_reserve(int fd, uint32_t hold, uint32_t flags);
int frames_exchange(int server, uint32_t buffer, uint32_t len, const char *header);
int frames_release(int fd, uint64_t sequence);

/* Publishes frames of the full size. Each byte is the frame's number, and the header is "h". */
void frames_publish(struct side *server, int count);

/* Returns the number of the frame, which is put in @frame unless that is NULL; or an error. */
long frames_take(int fd, uint64_t replace, uint32_t flags, struct emstar_ioc_frame *frame);

/* Whether @frame is still as frames_publish() made it */
bool frame_is_whole(struct side *reader, const struct emstar_ioc_frame *frame);

/* Maps a status, and aborts if that fails. */
const struct emstar_ioc_mapped *latch_map(int fd);

static inline const struct emstar_ioc_mapped_value *newest_of(const struct emstar_ioc_mapped *latch)
{
	return &latch->values[__atomic_load_n(&latch->version, __ATOMIC_ACQUIRE) % 2];
}

/* Returns 0 or the error of mmap(2), and leaves the mapping. */
int try_map(int fd, size_t len, int protection, int flags, off_t offset);

/* Reads or writes a byte in a child, and returns the signal that killed it, or 0. */
int touch_in_child(const void *address, bool write);

#endif /* SELFTESTS_KMOD_FRAMES_H */
