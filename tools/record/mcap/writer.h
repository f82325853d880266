/* SPDX-License-Identifier: MIT */
/* Writes an MCAP file of chunks, with checksums and an index. */
#ifndef RECORD_MCAP_WRITER_H
#define RECORD_MCAP_WRITER_H

#include "packer.h"

/**
 * struct mcap_definition - a schema or a channel
 * @id: its id
 * @record: its whole record
 * @schema: a channel's schema, or NULL if this is a schema
 * @partner: if not NULL, a channel that is to be defined in any file that has this one
 */
struct mcap_definition {
	uint16_t id;
	struct emstar_buf *record;
	const struct mcap_definition *schema;
	const struct mcap_definition *partner;
};

struct mcap_writer;

/* @fd is an empty file, and stays the caller's. @channels are by id, and are borrowed. */
struct mcap_writer *mcap_writer_new(int fd, struct mcap_definition *const *channels);
void mcap_writer_free(struct mcap_writer *writer);

/* Returns how many bytes have been written. */
uint64_t mcap_writer_get_size(const struct mcap_writer *writer);

/* Returns no less than the size of the finished file, if @chunk were its last. */
uint64_t mcap_writer_predict_size(const struct mcap_writer *writer,
				  const struct mcap_packed *chunk);

/*
 * These return 0 or a negative errno. A failure leaves the file as it was before the call, so it
 * can still be finished.
 */
int mcap_writer_start(struct mcap_writer *writer);
int mcap_writer_add(struct mcap_writer *writer, const struct mcap_packed *chunk);
int mcap_writer_finish(struct mcap_writer *writer);

#endif
