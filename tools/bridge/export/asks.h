/* SPDX-License-Identifier: MIT */
/* Receives the importers' asks, which open their sessions and keep them going. */
#ifndef EXPORT_ASKS_H
#define EXPORT_ASKS_H

#include "exporter.h"

void asks_subscribe(struct exporter *exporter);

#endif
