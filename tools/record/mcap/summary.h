/* SPDX-License-Identifier: MIT */
/* Reads the summary at the end of a finished file. */
#ifndef RECORD_MCAP_SUMMARY_H
#define RECORD_MCAP_SUMMARY_H

#include "file.h"

/*
 * Adds the schemas and channels with which the summary starts, if its checksum is right. The file
 * must be long enough for a footer.
 *
 * Those between the chunks have no checksum but that of the whole data section, which takes too
 * long to compare. With these defined first, a damaged one is found because it differs.
 */
void mcap_summary_load(struct mcap_file *file);

#endif
