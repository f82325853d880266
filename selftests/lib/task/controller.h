/* SPDX-License-Identifier: MIT */
/*
 * An adapter with its controller in the same process, in the loop of the test's own thread.
 *
 *   N		is answered at once with the length of N's Collatz chain
 *   hold	is left for the test to answer
 *   refuse	is refused
 *   one way	is added to ->told
 */
#ifndef EMSTAR_SELFTESTS_TASK_CONTROLLER_H
#define EMSTAR_SELFTESTS_TASK_CONTROLLER_H

#include <emstar/remote.h>

#include "fixture.h"

struct controller {
	struct emstar_loop *loop;
	struct emstar_event *remote;
	struct emstar_cont held;
	int nr_held, nr_cancelled, nr_told;
	long told; /* the sum */
	long last_told;
};

#define RUN_UNTIL(controller, condition)                             \
	for (int64_t limit = emstar_now() + PATIENCE; !(condition);  \
	     emstar_loop_run_once((controller)->loop, EMSTAR_MS(1))) \
	CHECK(emstar_now() < limit)

static inline long collatz_next(long n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

static inline long collatz_length(long n)
{
	long length = 0;

	for (; n > 1; n = collatz_next(n))
		length++;
	return length;
}

static inline long number_in(const void *text)
{
	return strtol(text, NULL, 10);
}

static inline void respond(struct emstar_cont cont, int error, const char *text)
{
	emstar_cont_call(cont, EMSTAR_LABEL_NIL,
			 &(struct emstar_result){ error, RETURNED, text, strlen(text) });
}

static inline int controller_take(struct emstar_event *remote, const struct emstar_remote_msg *msg,
				  struct emstar_cont cont, struct emstar_label *you, void *data)
{
	struct controller *controller = data;
	char text[24] = "";

	CHECK(strlen(msg->data) == msg->len);
	if (!strcmp(msg->data, "refuse"))
		return -EHOSTDOWN;
	if (!strcmp(msg->data, "hold")) {
		controller->held = cont;
		you->value = ++controller->nr_held;
		return 0;
	}
	if (msg->flags & EMSTAR_REMOTE_ONE_WAY) {
		controller->nr_told++;
		controller->last_told = number_in(msg->data);
		controller->told += controller->last_told;
	} else {
		snprintf(text, sizeof(text), "%ld", collatz_length(number_in(msg->data)));
	}
	respond(cont, 0, text);
	return 0;
}

static inline void controller_cancel(struct emstar_event *remote, struct emstar_label you,
				     void *data)
{
	struct controller *controller = data;

	CHECK(you.value && you.value <= controller->nr_held);
	controller->nr_cancelled++;
}

static inline int controller_join(struct controller *controller, struct emstar_board *board,
				  size_t capacity)
{
	if (!controller->loop)
		CHECK(!emstar_loop_new(NULL, &controller->loop));
	return emstar_remote_add(controller->loop,
				 EMSTAR_OPTS(remote, .board = board, .send = controller_take,
					     .cancel = controller_cancel, .data = controller,
					     .capacity = capacity),
				 &controller->remote);
}

#endif
