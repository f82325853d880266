/* SPDX-License-Identifier: MIT */
/* The publisher is the sender that keeps the plain topics and the catalogue up to date. */
#ifndef EXPORT_PUBLISHER_H
#define EXPORT_PUBLISHER_H

#include "uplink.h"

void publisher_start(struct exporter *exporter);

/* The connection's event must have ended. @publisher may be NULL. */
void publisher_free(struct publisher *publisher);

void publisher_connected(struct publisher *publisher);
void publisher_disconnected(struct publisher *publisher);

/* Whether all ended sources have been published to their ends */
bool publisher_is_idle(const struct publisher *publisher);

/* Clears all that the broker retains, the catalogue last. Returns 0 if @cont will be called. */
int publisher_clear_all(struct publisher *publisher, struct emstar_cont cont);

#endif
