/* SPDX-License-Identifier: MIT */
/* The names of a ring's files. Those of the ring run.mcap are run.000001.mcap and so on. */
#ifndef RECORD_FORMAT_RING_H
#define RECORD_FORMAT_RING_H

#include <stddef.h>
#include <stdint.h>

/* The caller frees the result. */
char *ring_file_name(const char *ring, uint64_t number);

/* Returns how many files the ring has. The caller frees their @numbers, which are in order. */
size_t ring_find_files(const char *ring, uint64_t **numbers);

#endif
