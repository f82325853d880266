/* SPDX-License-Identifier: MIT */
/* Helpers for taps, in the manner of helpers.h. */
#ifndef SELFTESTS_KMOD_TAPS_H
#define SELFTESTS_KMOD_TAPS_H

#include "helpers.h"

/* What an entry with @len bytes of request or reply takes in a tap or in a read */
#define ENTRY_SIZE(len) \
	EMSTAR_PACKED_SIZE(struct emstar_ioc_record, sizeof(struct emstar_ioc_tap_entry) + (len))

struct entry {
	struct emstar_ioc_record record;
	struct emstar_ioc_tap_entry head;
	char text[48];
};

static inline int tap_open(const char *path)
{
	return sys(open(path, EMSTAR_O_TAP | O_NONBLOCK));
}

/* Takes one short entry, or gives all zeros. It must be the only one that fits in the structure. */
static inline struct entry tap_take(int fd)
{
	struct entry entry = {};
	long len = sys(read(fd, &entry, sizeof(entry)));

	if (len != -EAGAIN)
		must(len);
	return entry;
}

_Static_assert(sizeof(struct entry) < 2 * ENTRY_SIZE(0), "tap_take() would take two");

#endif /* SELFTESTS_KMOD_TAPS_H */
