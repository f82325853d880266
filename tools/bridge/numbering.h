/* SPDX-License-Identifier: MIT */
/* How both ends count the records of an exported stream. */
#ifndef NUMBERING_H
#define NUMBERING_H

#include <stdint.h>

/**
 * struct numbering - one count for all the streams that have had the same name
 * @series: identifies the count, and is never 0. It lasts as long as the exporter's state file.
 * @boot: identifies the boot of the exporter's machine
 * @boot_first: the number of the first record in that boot
 * @base: add this to a record's sequence number in the present device, to get its number
 * @first: where an importer starts if it has no position in this series
 *
 * The count goes on when the server restarts. So one number tells how far an importer has come,
 * however many servers it has missed.
 */
struct numbering {
	uint64_t series, boot, boot_first, base, first;
};

#endif
