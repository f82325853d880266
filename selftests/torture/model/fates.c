// SPDX-License-Identifier: MIT
/* Each side notes what it has seen of a request. Whichever comes second finds a contradiction. */
#include "model.h"

enum fate {
	/* By its server */
	RECEIVED = 1 << 0,
	ANSWERED = 1 << 1,
	/* By its client */
	ENDED = 1 << 2,
	ENDED_UNDELIVERED = 1 << 3,
	ENDED_UNANSWERED = 1 << 4,
};

static unsigned int note(uint32_t id, unsigned int news)
{
	unsigned int old, all;

	check(id && id <= world->last_id, "request %u was never sent", id);
	old = atomic_fetch_or(&world->fates[id], news);
	all = old | news;
	check(!(old & news & RECEIVED), "request %u ran twice", id);
	check(!(old & news & ANSWERED), "request %u took two replies", id);
	check(!(old & news & ENDED), "request %u completed twice", id);
	check(!(all & RECEIVED && all & ENDED_UNDELIVERED),
	      "request %u ran, though its client heard that it did not", id);
	check(!(all & ANSWERED && all & ENDED_UNANSWERED), "the reply to request %u was lost", id);
	return all;
}

/* Makes a request in @buffer, which has room for @most bytes. */
struct blob *fate_new(void *buffer, uint32_t most)
{
	struct blob *blob = buffer;

	blob_fill(blob, ++world->last_id, most);
	blob->pid = getpid();
	return blob;
}

/* What any server answers */
uint32_t fate_error(uint32_t id)
{
	return id % 5 ? 0 : EDOM;
}

void fate_received(uint32_t id)
{
	note(id, RECEIVED);
}

bool fate_is_received(uint32_t id)
{
	return world->fates[id] & RECEIVED;
}

void fate_answered(uint32_t id)
{
	note(id, ANSWERED);
}

/* @ended is ENDED for the request's client, and 0 for a tap. */
static void note_end(uint32_t id, uint32_t error, uint32_t outcome, unsigned int ended)
{
	bool is_right;

	if (outcome & EMSTAR_OUTCOME_ANSWERED) {
		is_right = note(id, ended) & RECEIVED && error == fate_error(id);
	} else if (outcome & EMSTAR_OUTCOME_DELIVERED) {
		note(id, ended | ENDED_UNANSWERED);
		is_right = error == ECONNRESET || error == ETIMEDOUT || error == ECANCELED;
	} else {
		note(id, ended | ENDED_UNANSWERED | ENDED_UNDELIVERED);
		is_right = error == ENODEV || error == ETIME || error == ECANCELED ||
			   error == EDEADLK || error == EAGAIN || error == EINTR;
	}
	check(is_right, "request %u ended with %s and outcome %u", id, error_name(-(long)error),
	      outcome);
}

void fate_ended(uint32_t id, uint32_t error, uint32_t outcome)
{
	note_end(id, error, outcome, ENDED);
	if (outcome & EMSTAR_OUTCOME_ANSWERED)
		world->answers++;
}

void fate_tapped(uint32_t id, uint32_t error, uint32_t outcome)
{
	/* A request that a signal has withdrawn may be sent again, with the same id. */
	if (error != EINTR || outcome)
		note_end(id, error, outcome, 0);
}
