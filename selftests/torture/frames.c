// SPDX-License-Identifier: MIT
/* Frames whose every byte can be checked, and the quota for them. */
#include "torture.h"

#define OLD_TIME (-1000000LL)

/* Half of the frames get a time that shows their length. */
int blob_exchange(int server, uint32_t number, const struct blob *blob)
{
	_Alignas(struct blob) char header[EMSTAR_FRAME_HEADER_MAX];
	struct emstar_ioc_exchange args = {
		.header = (uintptr_t)header,
		.header_len = blob_fill(header, blob->salt, sizeof(header)),
		.buffer = number,
		.len = blob->len,
		.time = one_in(2) ? OLD_TIME - blob->len : 0,
	};

	return ioctl(server, EMSTAR_IOC_EXCHANGE, &args);
}

const struct blob *blob_check_frame(const struct emstar_ioc_frame *frame, const void *bytes)
{
	const struct blob *header = blob_check(frame->header, frame->header_len, "a header");
	const struct blob *blob = blob_check(bytes, frame->len, "a frame");

	check(header->id == blob->salt, "frame %llu has another's header", frame->sequence);
	check(frame->time > 0 || frame->time == OLD_TIME - frame->len,
	      "frame %llu has another's time", frame->sequence);
	return blob;
}

void limit_frames(long bytes)
{
	char option[40];

	snprintf(option, sizeof(option), "frame_quota=%ld", bytes);
	allow(mount(NULL, ".", NULL, MS_REMOUNT, option));
}

/*
 * Nothing shows the charge, so this leaves room for three more pages. A server takes two of them,
 * and a reader must then get one and not two.
 */
void check_frame_charge(long pages, uid_t user, const char *when)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_FRAMES, .mode = 0666, .max_size = 1 };
	struct emstar_ioc_reserve one = { 1 }, two = { 2 };
	int server, client;

	limit_frames((pages + 3) * PAGE);
	act_as(user, user);
	server = create_with("probe", args);
	check(server >= 0, "a server of frames gets %s after %s", error_name(server), when);
	client = allow(open("probe", EMSTAR_O_PASSIVE));
	check(allow(ioctl(client, EMSTAR_IOC_RESERVE, &two), EDQUOT),
	      "too little is charged for frames after %s", when);
	check(!allow(ioctl(client, EMSTAR_IOC_RESERVE, &one), EDQUOT),
	      "too much is charged for frames after %s", when);
	close(client);
	close(server);
	act_as(0, 0);
}
