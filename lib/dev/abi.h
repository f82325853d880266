/* SPDX-License-Identifier: MIT */
/* Helpers for the kernel's ioctl interface, shared by clients and servers. */
#ifndef EMSTAR_DEV_ABI_H
#define EMSTAR_DEV_ABI_H

#include <errno.h>
#include <sys/ioctl.h>

#include <emstar/device.h>
#include <emstar/label.h>
#include <linux/emstar.h>

#include "dev/schemas.h"

/* The public device info, with storage for its type string, and the library's private fields */
struct emstar_device_info {
	struct emstar_dev_info info;
	char type[EMSTAR_TYPE_SIZE];
	uint64_t position;
	uint64_t untapped;
	int64_t time_offset;
	size_t schema_len;

	/* From emstar_device_schemas_read() */
	char *schema_text;
	struct emstar_schemas schemas;
	int schema_error; /* -ENODEV if the text is gone, or -EINVAL if it cannot be parsed */
};

/* Gives -EBADF, or -ENOTTY for an fd that is neither a client's nor a server's. */
int emstar_device_info_read(struct emstar_device_info *device, int fd);

/* Call this once, after the first read. Gives 0 or -ENOMEM. */
int emstar_device_schemas_read(struct emstar_device_info *device, int fd);
void emstar_device_info_release(struct emstar_device_info *device);

/* Fills in a zeroed type field from a string or NULL. Gives -EINVAL if it does not fit. */
int emstar_abi_type(char field[EMSTAR_TYPE_SIZE], const char *type);

static inline int emstar_ioctl(int fd, unsigned long command, void *arg)
{
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

/* Clamps @len to 32 bits. Truncating could make it valid, and the kernel must refuse it. */
static inline uint32_t emstar_abi_len(size_t len)
{
	return len < UINT32_MAX ? len : UINT32_MAX;
}

static inline uint32_t emstar_abi_result_flags(uint32_t outcome)
{
	return (outcome & EMSTAR_OUTCOME_DELIVERED ? EMSTAR_RESULT_DELIVERED : 0) |
	       (outcome & EMSTAR_OUTCOME_ANSWERED ? EMSTAR_RESULT_ANSWERED : 0) |
	       (outcome & EMSTAR_OUTCOME_PROGRESS ? EMSTAR_RESULT_PROGRESS : 0);
}

static inline struct emstar_ioc_value emstar_abi_value(const char *text, size_t text_len,
						       const void *binary, size_t binary_len)
{
	return (struct emstar_ioc_value){
		.text = (uintptr_t)text,
		.text_len = emstar_abi_len(text_len),
		.binary = (uintptr_t)binary,
		.binary_len = emstar_abi_len(binary_len),
		.views = (text ? EMSTAR_VALUE_TEXT : 0) | (binary ? EMSTAR_VALUE_BINARY : 0),
	};
}

#endif
