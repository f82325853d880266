// SPDX-License-Identifier: MIT
/*
 * Label tables, which map labels to objects. A label's low 32 bits are the index of a slot, and its
 * high 32 bits are the slot's generation, which is never 0.
 */
#include <errno.h>
#include <stdlib.h>

#include <emstar/label.h>

#include "base/memory.h"

#define NO_SLOT UINT32_MAX

struct slot {
	void *object; /* NULL while the slot is free */
	uint32_t generation;
	uint32_t first_generation;
	uint32_t next_free;
};

struct emstar_labels {
	struct slot *slots;
	uint32_t used, room, live;
	uint32_t free;
	uint32_t seed;
};

/* A xorshift generator: it visits every value but 0 before it repeats. */
static uint32_t next_generation(uint32_t x)
{
	x ^= x << 13;
	x ^= x >> 17;
	return x ^ (x << 5);
}

static struct emstar_label label_of(const struct emstar_labels *labels, uint32_t index)
{
	return (struct emstar_label){ (uint64_t)labels->slots[index].generation << 32 | index };
}

int emstar_labels_new(struct emstar_labels **labelsp)
{
	struct emstar_labels *labels = calloc(1, sizeof(*labels));
	uint64_t unique;

	*labelsp = labels;
	if (!labels)
		return -ENOMEM;
	/*
	 * Generations only catch mistakes and are not secret, so the seed need not be random. It
	 * only has to differ between tables.
	 */
	unique = (uint64_t)emstar_now() ^ (uint64_t)(uintptr_t)labels << 16;
	labels->seed = (unique * UINT64_C(0x9e3779b97f4a7c15)) >> 32 | 1;
	labels->free = NO_SLOT;
	return 0;
}

void emstar_labels_free(struct emstar_labels *labels)
{
	if (!labels)
		return;
	free(labels->slots);
	free(labels);
}

static int add_free_slot(struct emstar_labels *labels)
{
	if (labels->used == labels->room) {
		uint32_t room = labels->room ? 2 * labels->room : 16;
		struct slot *slots = room ? reallocarray(labels->slots, room, sizeof(*slots)) :
					    NULL;

		if (!slots)
			return -ENOMEM;
		labels->slots = slots;
		labels->room = room;
	}
	/*
	 * Multiplying by an odd number keeps the seed nonzero. It also keeps neighbouring slots
	 * from going through the same generations one step apart.
	 */
	labels->seed = next_generation(labels->seed) * 0x9e3779b1U;
	labels->slots[labels->used] = (struct slot){
		.generation = labels->seed,
		.first_generation = labels->seed,
		.next_free = NO_SLOT,
	};
	labels->free = labels->used++;
	return 0;
}

int emstar_labels_add(struct emstar_labels *labels, void *object, struct emstar_label *label)
{
	struct slot *slot;

	*label = EMSTAR_LABEL_NIL;
	if (!labels || !object)
		return -EINVAL;
	if (labels->free == NO_SLOT && add_free_slot(labels))
		return emstar_check_lock_limit(-ENOMEM);
	*label = label_of(labels, labels->free);
	slot = &labels->slots[labels->free];
	slot->object = object;
	labels->free = slot->next_free;
	labels->live++;
	return 0;
}

void *emstar_labels_get(const struct emstar_labels *labels, struct emstar_label label)
{
	uint32_t index = (uint32_t)label.value;

	if (!labels || index >= labels->used || label_of(labels, index).value != label.value)
		return NULL;
	return labels->slots[index].object;
}

void *emstar_labels_retire(struct emstar_labels *labels, struct emstar_label label)
{
	void *object = emstar_labels_get(labels, label);
	uint32_t index = (uint32_t)label.value;
	struct slot *slot;

	if (!object)
		return NULL;
	slot = &labels->slots[index];
	slot->object = NULL;
	slot->generation = next_generation(slot->generation);
	/* A slot that has been through all its generations is never used again. */
	if (slot->generation != slot->first_generation) {
		slot->next_free = labels->free;
		labels->free = index;
	}
	labels->live--;
	return object;
}

void *emstar_labels_next(const struct emstar_labels *labels, struct emstar_label *label)
{
	uint32_t index = label->value ? (uint32_t)label->value + 1 : 0;

	for (; labels && index < labels->used; index++) {
		if (labels->slots[index].object) {
			*label = label_of(labels, index);
			return labels->slots[index].object;
		}
	}
	*label = EMSTAR_LABEL_NIL;
	return NULL;
}

size_t emstar_labels_count(const struct emstar_labels *labels)
{
	return labels ? labels->live : 0;
}

void emstar_cont_call(struct emstar_cont cont, struct emstar_label you,
		      const struct emstar_result *result)
{
	if (cont.fn)
		cont.fn(cont.me, you, result, cont.data);
}
