/* SPDX-License-Identifier: MIT */
/* Decides when the node has gone, and then hides its devices. */
#ifndef IMPORT_PRESENCE_H
#define IMPORT_PRESENCE_H

#include "importer.h"

void presence_start(struct importer *importer);

/* The node is there. It must be confirmed again within @time, or --grace if that is longer. */
void presence_confirm(struct importer *importer, int64_t time);

/* The node has connected to the broker, so give it the time to answer. */
void presence_expect(struct importer *importer);

/* The node has gone unless it is confirmed within @time. */
void presence_doubt(struct importer *importer, int64_t time);

void presence_note_will(struct importer *importer);
void presence_note_lost_broker(struct importer *importer);

#endif
