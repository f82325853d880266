/* SPDX-License-Identifier: MIT */
/* Joins the pieces of a session's frames into items, and applies those to the imports. */
#ifndef IMPORT_ITEMS_H
#define IMPORT_ITEMS_H

#include "importer.h"

/* Returns false if the pieces are malformed. */
bool items_receive(struct importer *importer, struct cursor *pieces);

/* Drops what is left of the last epoch. */
void items_reset(struct importer *importer);

#endif
