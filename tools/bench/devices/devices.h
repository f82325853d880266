/* SPDX-License-Identifier: MIT */
#ifndef DEVICES_H
#define DEVICES_H

#include <string.h>
#include <sys/socket.h>

#include <emstar/emstar.h>

#include "../race.h"

#define MAX_MESSAGE 65536
#define BATCH 64

extern const struct race status_races[], call_races[], stream_races[], open_races[], typed_races[];

/* BATCH messages of the race's size, end to end */
extern char messages[];

static inline char *message(long index)
{
	return messages + index * size;
}

/* A message has its number at both ends. */
static inline void stamp(char *bytes, long number)
{
	memcpy(bytes, &number, sizeof(number));
	bytes[size - 1] = (char)number;
}

static inline bool is_stamped(const char *bytes, long len, long number)
{
	return len == size && !memcmp(bytes, &number, sizeof(number)) &&
	       bytes[size - 1] == (char)number;
}

/* A name that only this contender has, once it has called choose_name() */
extern char device_name[];
void choose_name(void);

struct emstar_server *new_server(const char *name, uint32_t kind);
struct emstar_client *new_client(const char *name, uint32_t kind);

/* socket.c */
void socket_pair(int ends[2]);
struct mmsghdr *socket_batch(void);
void socket_open(void);
void socket_call(long ops);
void socket_call_many(long ops);

/* futex.c */
void futex_open(void);
void futex_call(long ops);

/* cuse.c */
#define CUSE_MAX_IOCTL 4096
void cuse_open(void);
void cuse_read(long ops);
void cuse_call(long ops);

/* dbus.c */
void dbus_open(void);
void dbus_call(long ops);

#endif
