/* SPDX-License-Identifier: MIT */
#ifndef SHARED_H
#define SHARED_H

#include <string.h>

#include <emstar/emstar.h>

#include "../race.h"

/* Only this much of a message is written and checked. Filling it is the same work for everyone. */
#define TOUCHED 64

/**
 * struct transport - a way to pass messages of the race's size through shared memory
 * @start: runs once, before any other process is started
 * @offer: makes this process the publisher of a topic
 * @subscribe: makes it a reader of a topic that is offered
 * @send: publishes a message with this number
 * @receive: takes the next message, which must have this number, and gives it up by the next call
 */
struct transport {
	void (*start)(void);
	void (*offer)(const char *topic);
	void (*subscribe)(const char *topic, bool will_wait);
	void (*send)(long number);
	void (*receive)(long number, bool wait);
};

extern const struct transport frames_transport, iceoryx_transport;
extern const struct race message_races[], mapped_races[];

static inline void stamp(void *bytes, long number)
{
	memset(bytes, (int)number, TOUCHED);
	memcpy(bytes, &number, sizeof(number));
}

static inline bool is_stamped(const void *bytes, long number)
{
	return !memcmp(bytes, &number, sizeof(number)) &&
	       ((const char *)bytes)[TOUCHED - 1] == (char)number;
}

/* iceoryx.c: a subscriber looks for a message, and finds none. */
void iceoryx_open_idle(void);
void iceoryx_look(long ops);

#endif
