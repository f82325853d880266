/* SPDX-License-Identifier: MIT */
/* Appends each record of an imported stream once and in order, and declares the others lost. */
#ifndef IMPORT_RECORDS_H
#define IMPORT_RECORDS_H

#include "importer.h"

/*
 * Finds the import's position in @numbering, or starts at its first record. With no numbering, the
 * import starts at the first record that arrives. @end is the exporter's next number.
 */
void records_resume(struct import *import, const struct numbering *numbering, uint64_t end);

/* Queues the record, whose ->sequence is its number in the series or 0. */
void records_append(struct import *import, const struct update *record);

/* Declares lost all records before @number that have not been appended. */
void records_skip(struct import *import, uint64_t number);

void records_flush(struct import *import);

#endif
