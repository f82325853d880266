/* SPDX-License-Identifier: MIT */
#ifndef RECORD_MCAP_SCAN_H
#define RECORD_MCAP_SCAN_H

#include "file.h"

/*
 * Finds the file's schemas, channels and spans, up to any damage. Returns false, after noting
 * damage, if the file is not MCAP at all.
 */
bool mcap_scan(struct mcap_file *file);

#endif
