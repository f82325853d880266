/* SPDX-License-Identifier: MIT */
/* Helpers for streams and views, in the manner of helpers.h. */
#ifndef SELFTESTS_KMOD_RECORDS_H
#define SELFTESTS_KMOD_RECORDS_H

#include "helpers.h"

/* What a record of up to 8 bytes takes in a ring or in a framed read */
#define SLOT 32

struct short_record {
	struct emstar_ioc_record head;
	char text[8];
};

/* Makes a passive stream of mode 0666, with LONG_TIMEOUT. */
int stream_create(const char *path, unsigned int flags, unsigned int ring_size);

/* These return the number of records appended. */
int stream_append_batch(int server, const struct emstar_ioc_append *entries, unsigned int count);
int stream_append(int server, const char *text);

/* EMSTAR_IOC_ADVANCE: a gap, and then a record unless @text is NULL. @counter may be NULL. */
int stream_advance(int server, uint64_t gap, const char *text, void *counter);
int stream_skip(int server, uint64_t gap);

/* Appends @count records, each of which is its own sequence number in decimal. */
void stream_count(int server, int count);

/* Opens for reading, with O_NONBLOCK, in @view. */
int view_open(const char *path, unsigned int view);
int view_select(int fd, unsigned int view, const char *type);

/* Reads one short record from a framed fd, and returns its sequence number. */
long stream_next(int fd);

/* Peers' steps */
long do_stream_create(struct step *step); /* @text, with the flags @arg */
long do_stream_append(struct step *step); /* @text, to @fd */

#endif /* SELFTESTS_KMOD_RECORDS_H */
