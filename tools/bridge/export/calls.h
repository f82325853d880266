/* SPDX-License-Identifier: MIT */
/* Passes requests and writes from the network to exported devices, over one connection for each. */
#ifndef EXPORT_CALLS_H
#define EXPORT_CALLS_H

#include "source.h"

/* Returns 0 or a negative errno. */
int calls_serve(struct exporter *exporter);

/* Answers the source's requests that are still in flight, and closes its connection for them. */
void calls_close(struct source *source);

#endif
