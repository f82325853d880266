// SPDX-License-Identifier: MIT
/* The mappings of this process's files. A child inherits them, and an exec ends them. */
#include <sys/mman.h>

#include "model.h"

/* Far from all else */
#define BASE (1L << 36)
#define SPAN (EMSTAR_BUFFERS_MAX * BLOB_BUFFER)

static void *address_of(const struct file *file)
{
	return (void *)(BASE + (file - world->files) * SPAN);
}

static bool has_frames(const struct file *file)
{
	return name_of(file->name).kind == EMSTAR_KIND_FRAMES;
}

static bool can_be_mapped(const struct file *file)
{
	return has_frames(file) ||
	       (name_of(file->name).kind == EMSTAR_KIND_STATUS && !file->is_server);
}

/* Now and then the pages are dropped, so that they have to be faulted in again. */
void *mapping_of(const struct file *file)
{
	size_t len = has_frames(file) ? SPAN : PAGE;
	int protection = PROT_READ | (file->is_server ? PROT_WRITE : 0);
	long result = allow((long)mmap(address_of(file), len, protection,
				       MAP_SHARED | MAP_FIXED_NOREPLACE, fd_of(file), 0),
			    EEXIST, ENODEV);

	if (result == -ENODEV) {
		check(!has_frames(file) && (file->cut || !info_of(fd_of(file)).owner),
		      "a live device could not be mapped");
		return NULL;
	}
	if (one_in(50))
		allow(madvise(address_of(file), len, MADV_DONTNEED));
	return address_of(file);
}

void mapping_remove(const struct file *file)
{
	if (can_be_mapped(file))
		allow(munmap(address_of(file), SPAN));
}

void mapping_outlast_fd(struct file *file)
{
	const void *mapping = can_be_mapped(file) ? mapping_of(file) : NULL;

	allow(close(fd_of(file)), CLOSE_ERRORS);
	if (!mapping || file->is_server)
		return;
	usleep(1000);
	if (!has_frames(file)) {
		check_mapped_value(file, mapping);
	} else if (table_claim(file)) {
		check_held_frames(file, mapping);
		file->claimant = 0;
	}
}
