/* SPDX-License-Identifier: MIT */
/*
 * Two processes of an ordinary user make calls that start out right and are then spoilt. Nearly any
 * error will do for them. What counts is that the kernel stays sound, that they can be killed, and
 * that another user's server and client go on.
 */
#ifndef SELFTESTS_TORTURE_ABUSE_H
#define SELFTESTS_TORTURE_ABUSE_H

#include "torture/torture.h"

/* An abuser's files, which its threads replace under each other's feet */
#define SERVERS_FD 100
#define CLIENTS_FD 110
#define DIRECTORY_FD 120
#define NAMES_FD 130
/* Files of frame devices have places of their own, so that a server and its readers often meet. */
#define FRAME_SERVERS_FD 140
#define FRAME_CLIENTS_FD 150
#define TAPS_FD 160
#define URGENCIES_FD 170
#define NR_FDS 4

#define HONEST_NAME "honest"
#define HONEST_FRAMES "camera"

/* playground.c: the only memory of an abuser that the kernel is told about */

void playground_start(void);

/* Gives the address of a copy of @data, or of as much room. Either may have been spoilt. */
uint64_t place(const void *data, size_t len);

#define place_struct(type, ...) place(&(struct type){ __VA_ARGS__ }, sizeof(struct type))

/* What stands at an address that place() gave, or 0 */
uint64_t peek(uint64_t address);
uint64_t odd_number(void);
uint32_t any_length(void);

/* Changes or unmaps, for a moment, what a call is probably using. */
void playground_meddle(void);

/* ioctls.c */

struct tally {
	atomic_bool worked[48], failed[48];
};

void abuse_ioctl(struct tally *tally);

/* An ioctl that has not yet both worked and failed, or NULL */
const char *untried_ioctl(const struct tally *tally);
uint64_t any_name(void);

/* files.c */

void abuse_file(void);
int any_fd(void);

/* Counts an operation, and gives what sys() does. */
long judge(long result);

/* Makes @fd, unless it is an error, one of the files from @first on. */
void keep_fd(long fd, int first);

/* mappings.c */

void mappings_start(void);
void abuse_mapping(void);

/* Takes pages away from the mappings of the other threads. */
void mappings_meddle(void);

/* priorities.c */

/* Lets the processes that the caller starts take real-time priorities. */
void priorities_permit(void);

/* Makes an ioctl at a real-time priority. */
void abuse_priority(struct tally *tally);

/* Starts a thread that inherits, maps what a server can map, and exits. */
void abuse_inheritance(struct tally *tally);

/* camera.c: another user's frames, which the abusers read too. */

_Noreturn void camera_serve(void);
/* Adds to @progress for each frame. */
_Noreturn void camera_read(atomic_long *progress);

#endif /* SELFTESTS_TORTURE_ABUSE_H */
