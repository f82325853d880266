/* SPDX-License-Identifier: MIT */
/* Keeps the exports in step with the mount's list of devices, whether or not the link is up. */
#ifndef EXPORT_SCAN_H
#define EXPORT_SCAN_H

#include "exporter.h"

/* Returns 0 or a negative errno. */
int scan_start(struct exporter *exporter);

/* How many devices match the patterns, but are of a kind that the bridge does not carry */
size_t scan_count_left_out(const struct exporter *exporter);

/* Ends every source, and opens no more. */
void scan_stop(struct exporter *exporter);

/* The senders must have been stopped. */
void scan_free(struct exporter *exporter);

#endif
