/* SPDX-License-Identifier: MIT */
/* Forwards local clients' requests and writes to the node, and returns its replies. */
#ifndef IMPORT_CALLS_H
#define IMPORT_CALLS_H

#include "importer.h"

#define MAX_FORWARDS 4096

/* Returns 0 or a negative errno. */
int forwards_start(struct import *import);
void forwards_end(struct import *import);

/*
 * Says that values may have been lost on their way. Requests now wait, since the exporter may not
 * be listening. So do the replies to those in flight, which must not overtake a lost value.
 */
void forwards_interrupt(struct importer *importer);

/* Says that the exporter listens. With @is_current, it has also made up for the lost values. */
void forwards_resume(struct importer *importer, bool is_current);

#endif
