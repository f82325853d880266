/* SPDX-License-Identifier: MIT */
/* Forwards local clients' requests and writes to the node, and returns its replies. */
#ifndef IMPORT_CALLS_H
#define IMPORT_CALLS_H

#include "importer.h"

#define MAX_FORWARDS 4096

/* Returns 0 or a negative errno. */
int forwards_start(struct import *import);
void forwards_end(struct import *import);

/* Makes requests and replies wait, since the exporter may not be listening. */
void forwards_interrupt(struct importer *importer);

/* Call this whenever the exporter has been heard. It passes on what no longer has to wait. */
void forwards_resume(struct importer *importer);

#endif
