// SPDX-License-Identifier: MIT
/*
 * Handlers create, reset, raise and destroy at random. One seed plays once on a loop and once on a
 * model that has no heap and no queues, and the two must make the same calls at the same times.
 */
#include "fixture.h"

#define SLOTS 16
#define CALLS 2000

enum type {
	NONE,
	TIMER,
	NOTIFY,
	TASK
};

struct slot {
	struct emstar_event *ref;
	enum type type;
	int priority;
	/* The model's */
	bool catches_up, waits;
	int64_t due, interval;
	long order, turn;
};

struct call {
	int64_t slot, time, missed;
};

static struct world {
	struct emstar_loop *loop; /* NULL for the model */
	unsigned int seed;
	struct slot slots[SLOTS];
	struct call calls[CALLS];
	int nr_calls;
	int64_t now;
	long counter;
} real, model, *world;

static int pick(int count)
{
	return rand_r(&world->seed) / 16 % count;
}

static int on_event(struct emstar_event *event, void *slot);
static void on_task(struct emstar_loop *loop, void *slot);

static void schedule(struct slot *slot, int64_t due)
{
	slot->due = due;
	slot->waits = true;
	slot->turn = 0;
	slot->order = ++world->counter;
}

static void create(struct slot *slot, enum type type)
{
	struct emstar_event_opts event = { .priority = pick(3) - 1 };
	int64_t interval = pick(40) + 1;
	uint32_t flags = pick(2) ? EMSTAR_TIMER_CATCH_UP : 0;
	int err;

	*slot = (struct slot){
		.type = type, .priority = event.priority, .catches_up = flags, .interval = interval
	};
	if (type != NOTIFY)
		schedule(slot, world->now + interval);
	if (!world->loop)
		return;

	if (type == TIMER)
		err = emstar_timer_add(world->loop,
				       EMSTAR_OPTS(timer, .event = event, .interval = interval,
						   .handler = on_event, .data = slot,
						   .flags = flags),
				       &slot->ref);
	else if (type == NOTIFY)
		err = emstar_notify_add(world->loop,
					EMSTAR_OPTS(notify, .event = event, .handler = on_event,
						    .data = slot),
					&slot->ref);
	else
		err = emstar_post_add(world->loop,
				      EMSTAR_OPTS(post, .event = event, .handler = on_task,
						  .data = slot),
				      &slot->ref);
	if (err)
		abort();
}

static void meddle(struct slot *slot)
{
	if (!slot->type) {
		create(slot, pick(2) ? TIMER : NOTIFY + pick(2));
	} else if (slot != world->slots && !pick(3)) {
		emstar_event_destroy(slot->ref);
		*slot = (struct slot){ 0 };
	} else if (slot->type == TIMER) {
		slot->interval = pick(40) + 1;
		emstar_timer_reset(slot->ref, slot->interval);
		schedule(slot, world->now + slot->interval);
	} else if (slot->type == NOTIFY) {
		emstar_notify_raise(slot->ref);
		if (!slot->waits && !slot->turn)
			schedule(slot, 0);
	}
}

/* Returns the verdict. Slot 0 is a timer that never ends, so that the play goes on. */
static int act(struct slot *slot, int64_t missed)
{
	long birth = slot->order;
	int work;

	if (world->nr_calls < CALLS)
		world->calls[world->nr_calls++] = (struct call){ slot - world->slots, world->now,
								 missed };
	if (slot->type == TASK)
		*slot = (struct slot){ 0 };

	for (int i = pick(4); i; i--)
		meddle(&world->slots[pick(SLOTS)]);
	work = pick(20) ? pick(3) : pick(100);
	world->now += work;
	if (world->loop)
		emstar_loop_spend(world->loop, work);

	/* Only if the slot surely still holds the event that is running. */
	if (pick(5) || slot == world->slots || slot->type != TIMER || slot->order != birth)
		return EMSTAR_RENEW;
	slot->type = NONE;
	return EMSTAR_DONE;
}

static int on_event(struct emstar_event *event, void *slot)
{
	world->now = emstar_loop_now(world->loop);
	return act(slot, (int64_t)emstar_timer_get_missed(event));
}

static void on_task(struct emstar_loop *loop, void *slot)
{
	world->now = emstar_loop_now(loop);
	act(slot, 0);
}

/* The first of those of @type that wait: timers by time, tasks by priority, and then by order. */
static struct slot *first_waiting(enum type type)
{
	struct slot *best = NULL;
	int64_t best_key = 0;

	for (struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++) {
		int64_t key = type == TIMER ? slot->due : type == TASK ? -slot->priority : 0;

		if (slot->type != type || !slot->waits)
			continue;
		if (!best || key < best_key || (key == best_key && slot->order < best->order)) {
			best = slot;
			best_key = key;
		}
	}
	return best;
}

static void give_turns(enum type type)
{
	struct slot *slot;

	while ((slot = first_waiting(type)) && slot->due <= model.now) {
		slot->waits = false;
		slot->turn = ++model.counter;
	}
}

static struct slot *next_turn(void)
{
	struct slot *best = NULL;

	for (struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++)
		if (slot->turn && (!best || slot->priority > best->priority ||
				   (slot->priority == best->priority && slot->turn < best->turn)))
			best = slot;
	return best;
}

static void take_turns(int64_t round_start)
{
	struct slot *slot;

	give_turns(NOTIFY);
	while ((slot = next_turn())) {
		bool skips = slot->type == TIMER && !slot->catches_up;
		int64_t missed = skips ? (round_start - slot->due) / slot->interval : 0;
		long birth = slot->order;

		slot->turn = 0;
		slot->due += missed * slot->interval;
		act(slot, missed);
		if (slot->type == TIMER && slot->order == birth)
			schedule(slot, slot->due + slot->interval);
	}
}

static void model_round(void)
{
	struct slot *task;

	if (!first_waiting(TASK) && !first_waiting(NOTIFY) && first_waiting(TIMER)->due > model.now)
		model.now = first_waiting(TIMER)->due;
	give_turns(TIMER);
	take_turns(model.now);
	take_turns(0);
	task = first_waiting(TASK);
	if (task) {
		act(task, 0);
		take_turns(0);
	}
}

static void play(struct world *which, struct emstar_loop *loop, unsigned int seed)
{
	world = which;
	*world = (struct world){ .loop = loop, .seed = seed };
	for (int i = 0; i < SLOTS / 2; i++)
		create(&world->slots[i], TIMER);
	while (world->nr_calls < CALLS) {
		if (loop)
			emstar_loop_run_once(loop, EMSTAR_FOREVER);
		else
			model_round();
	}
}

TEST_F(loop, random_handlers_are_called_as_the_model_says)
{
	for (unsigned int seed = 1; seed <= 10; seed++) {
		ASSERT_EQ(0, make_virtual(&self->loop));
		play(&real, self->loop, seed);
		play(&model, NULL, seed);
		for (int i = 0; i < CALLS; i++) {
			ASSERT_EQ(0, memcmp(&model.calls[i], &real.calls[i], sizeof(struct call)))
			{
				TH_LOG("seed %u, call %d", seed, i);
			}
		}
	}
}

TEST_HARNESS_MAIN
