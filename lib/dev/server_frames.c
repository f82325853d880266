// SPDX-License-Identifier: MIT
/* How a server borrows buffers and publishes frames. */
#include <sys/mman.h>

#include "base/fork.h"
#include "base/memory.h"
#include "dev/server.h"

/* With a NULL @address, this finds a buffer that the user has not borrowed. */
static struct emstar_loan *find_loan(struct emstar_server_frames *frames, const void *address)
{
	for (unsigned int i = 0; i < frames->nr_loans; i++)
		if (frames->loans[i].address == address)
			return &frames->loans[i];
	return NULL;
}

static bool is_borrowed(const struct emstar_mappings *mappings, const void *address)
{
	return find_loan(emstar_container_of(mappings, struct emstar_server_frames, mappings),
			 address);
}

int emstar_server_frames_new(int fd, size_t max_size, struct emstar_server_frames **frames)
{
	*frames = calloc(1, sizeof(**frames));
	if (!*frames)
		return -ENOMEM;
	(*frames)->forks = emstar_forks;
	emstar_mappings_init(&(*frames)->mappings, fd, PROT_READ | PROT_WRITE, max_size,
			     is_borrowed);
	return emstar_mappings_reserve(&(*frames)->mappings);
}

/* They have the first numbers. Any other may go at any time, and then a write raises SIGBUS. */
void emstar_server_frames_dirty(struct emstar_server_frames *frames, size_t borrow)
{
	const struct emstar_mappings *mappings = &frames->mappings;

	for (size_t i = 0; i <= (borrow ?: 1) && i < mappings->count; i++)
		if (mappings->addresses[i])
			emstar_dirty_pages(mappings->addresses[i], mappings->size);
}

void emstar_server_frames_free(struct emstar_server_frames *frames)
{
	if (frames)
		emstar_mappings_release(&frames->mappings);
	free(frames);
}

static int add_loan(struct emstar_server *server, struct emstar_loan **loan)
{
	struct emstar_server_frames *frames = server->frames;
	int number = frames->nr_loans < EMSTAR_BORROW_MAX ?
			     emstar_ioctl(server->fd, EMSTAR_IOC_BORROW, NULL) :
			     -ENOBUFS;

	if (number < 0)
		return number;
	*loan = &frames->loans[frames->nr_loans++];
	**loan = (struct emstar_loan){ .number = number };
	return 0;
}

int emstar_server_borrow(struct emstar_server *server, void **buffer)
{
	struct emstar_loan *loan;
	int err;

	*buffer = NULL;
	if (!server->frames)
		return -EMEDIUMTYPE;
	/* A child must not write to its parent's buffers, so it has to ask the kernel. */
	if (server->frames->forks != emstar_forks) {
		server->frames->forks = emstar_forks;
		server->frames->nr_loans = 0;
	}
	loan = find_loan(server->frames, NULL);
	err = loan ? 0 : add_loan(server, &loan);
	if (err)
		return err;
	loan->address = emstar_mappings_get(&server->frames->mappings, loan->number);
	*buffer = loan->address;
	return *buffer ? 0 : -ENOMEM;
}

static int find_borrowed(struct emstar_server *server, const void *buffer,
			 struct emstar_loan **loan)
{
	if (!server->frames)
		return -EMEDIUMTYPE;
	*loan = buffer ? find_loan(server->frames, buffer) : NULL;
	return *loan ? 0 : -EINVAL;
}

int emstar_server_give_back(struct emstar_server *server, void *buffer)
{
	struct emstar_loan *loan;
	int err = find_borrowed(server, buffer, &loan);

	if (!err)
		loan->address = NULL;
	return err;
}

int emstar_server_publish_frame(struct emstar_server *server, void *buffer, size_t len,
				const void *header, size_t header_len, int64_t time)
{
	struct emstar_ioc_exchange arg = { .len = emstar_abi_len(len), .time = time };
	struct emstar_loan *loan;
	int ret = find_borrowed(server, buffer, &loan);

	if (!ret && header_len && !header)
		ret = -EINVAL;
	/* Only this function uses the types of a frame device, so it needs no lock. */
	if (!ret && emstar_server_sends_typed(server))
		ret = emstar_server_types_encode(server->types, &header, &header_len);
	if (ret)
		return ret;

	arg.buffer = loan->number;
	arg.header = (uintptr_t)header;
	arg.header_len = emstar_abi_len(header_len);
	ret = emstar_ioctl(server->fd, EMSTAR_IOC_EXCHANGE, &arg);
	if (ret < 0)
		return ret;
	*loan = (struct emstar_loan){ .number = ret };
	return 0;
}
