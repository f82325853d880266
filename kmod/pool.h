/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool is the buffers of one frame device: their pages, who pays for them, and their mappings. */
#ifndef _EMSTAR_POOL_H
#define _EMSTAR_POOL_H

#include <linux/xarray.h>

#include "device.h"

struct emstar_buffer {
	/* Fixed */
	struct page **pages;

	/* The device's lock guards all below, once the buffer has been added to the pool. */
	struct list_head in_share;
	/* In the pool's list of free buffers or of dead ones, or in the server's list of loans */
	struct list_head node;
	/* Counts the server's loan, being the newest frame, and each reader that holds it */
	unsigned int users;
	/* The page faults that are mapping it now */
	unsigned int faults;
	/* It is in a share. Once it is not, it is freed as soon as it has no user. */
	bool paid;
	/* Its number never changes, and the rest does not while it has a reader. */
	struct emstar_ioc_frame frame;
};

/* The buffers that the server or one reader pays for */
struct emstar_share {
	struct list_head buffers;
	u32 count;
	struct emstar_account *account;
	int (*charge)(struct emstar_account *account, long bytes);
};

struct emstar_pool {
	/* Fixed */
	struct emstar_device *dev;
	unsigned long nr_pages;

	/*
	 * The server's mappings. The readers' are in the node's address space. mmap() locks the one
	 * that it adds to, and the server must not wait for a reader.
	 */
	struct address_space server_mapping;
	/* Every buffer, by its number. An entry is erased under the device's lock. */
	struct xarray buffers;
	/* Frees the dead buffers, so that the server never does */
	struct work_struct work;

	/* Under the device's lock */
	struct list_head free;
	struct list_head dead;
	/* The buffers that are paid for or in use */
	u32 count;
};

void emstar_pool_init(struct emstar_pool *pool, struct emstar_device *dev);
int emstar_pool_mmap(struct emstar_pool *pool, struct vm_area_struct *vma);
void emstar_pool_flush(struct emstar_pool *pool);
int emstar_share_alloc(struct emstar_pool *pool, struct emstar_share *share, u32 count);

/* These need the device's lock. */
void emstar_pool_add(struct emstar_pool *pool, struct emstar_share *share);
void emstar_pool_remove(struct emstar_pool *pool, struct emstar_share *share);
struct emstar_buffer *emstar_pool_take(struct emstar_pool *pool);
void emstar_pool_put(struct emstar_pool *pool, struct emstar_buffer *buffer);

#endif /* _EMSTAR_POOL_H */
