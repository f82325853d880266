/* SPDX-License-Identifier: MIT */
/*
 * Finds the cycles for which a server's commands were refused. A command such as a shell can say
 * only "Resource deadlock avoided", so the server reports the cycle for it.
 */
#ifndef SERVE_CYCLES_H
#define SERVE_CYCLES_H

#include <emstar/listing.h>

/* Opens the list of all refusals on the mount of @device. Returns NULL if it cannot. */
struct emstar_listing *open_refusals(const char *device);

/*
 * Returns the newest refusal since the time @since whose cycle passes through a command of this
 * process, or NULL. It is borrowed from @refusals, which may be NULL.
 */
const struct emstar_refusal_row *find_refused_cycle(struct emstar_listing *refusals, int64_t since);

#endif
