/* SPDX-License-Identifier: MIT */
/*
 * The servers and clients at both ends of the bridge. They judge nothing: each prints a line
 * "TIME EVENT NUMBER..." for all that it does and sees, and checks.py compares those logs.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <emstar/loop.h>

/**
 * struct options - the command line
 * @name: the device
 * @first: the number of the first record, value or call
 * @count: how many to make, or 0 for no limit
 * @burst: how many to make at once
 * @size: of a record or a value, in bytes
 * @ring: of a stream, in bytes
 * @interval: between bursts, in nanoseconds
 * @timeout: of a call, in nanoseconds
 * @is_aligned: the bursts after the first come when shared_time() is a multiple of @interval
 */
struct options {
	const char *name;
	uint64_t first, count, burst, size, ring;
	int64_t interval, timeout;
	bool is_aligned;
};

extern struct options options;
extern struct emstar_loop *loop;

/* In seconds since the simulation began. The nodes' monotonic clocks differ, but not this one. */
double shared_time(void);

void note(const char *format, ...) EMSTAR_PRINTF(1, 2);

/* Exits if @err is a negative errno. */
void must(int err, const char *what);

/* Calls @make with each number in turn, as the options say, until SIGUSR1. */
void repeat(void (*make)(uint64_t number));

/* A payload has its number, the time at which it was made, and filler up to options.size. */
size_t payload_make(const char **payload, uint64_t number);

/* Returns false if the payload is damaged. */
bool payload_read(const char *payload, size_t len, uint64_t *number, double *time);

void stream_start(void);
void status_start(void);
void follow_start(void);
void follow_finish(void);
void watch_start(void);
void answer_start(void);
void call_start(void);

#endif
