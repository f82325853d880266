// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Recording refusals, noticing when they are resolved, and choosing which one to forget. */
#include <linux/cred.h>
#include <linux/slab.h>

#include "cycle.h"
#include "list_change.h"
#include "refusal.h"
#include "trace.h"

/* A group with no more refusals than this is not taken for a flood. */
#define FAIR_SHARE 16

static_assert(EMSTAR_REFUSALS_MAX <= U8_MAX);

/* Returns NULL when out of memory. The caller traces ->cycle, and then records or frees it. */
struct emstar_refusal *emstar_refusal_alloc(const struct emstar_device *dev)
{
	size_t size = strlen(dev->path) + 1;
	struct emstar_refusal *refusal;

	refusal = kzalloc(struct_size(refusal, path, size), GFP_KERNEL_ACCOUNT);
	if (!refusal)
		return NULL;
	memcpy(refusal->path, dev->path, size);
	refusal->cycle = emstar_cycle_alloc(EMSTAR_REFUSAL_HOPS);
	if (refusal->cycle)
		return refusal;
	kfree(refusal);
	return NULL;
}

/* @refusal may be NULL. */
void emstar_refusal_free(struct emstar_refusal *refusal)
{
	if (!refusal)
		return;
	emstar_cycle_free(refusal->cycle);
	put_pid(refusal->session);
	put_pid(refusal->who.pid);
	kfree(refusal);
}

void emstar_refusals_free(struct emstar_refusals *table)
{
	struct emstar_refusal **slot;

	for (slot = table->slots; slot < table->slots + table->nr_used; slot++)
		emstar_refusal_free(*slot);
}

/*
 * Whether @refusal is about the current process, which is @self. A process also takes the place of
 * a dead one of the same user and name. So a module that restarts, or a command that is run again
 * and again, has one refusal, and can resolve it.
 */
static bool is_own(const struct emstar_refusal *refusal, const struct emstar_identity *self)
{
	if (refusal->who.pid == self->pid)
		return true;
	return uid_eq(refusal->uid, current_euid()) && !strcmp(refusal->who.module, self->module) &&
	       !emstar_pid_is_alive(refusal->who.pid);
}

/* Counts @refusal, which is in a slot, into or out of the table's totals. */
static void count(struct emstar_refusals *table, struct emstar_refusal *refusal, int change)
{
	struct emstar_refusal **slot;
	int i;

	for (slot = table->slots; slot < table->slots + table->nr_used; slot++) {
		struct emstar_refusal *other = *slot;
		bool same[EMSTAR_NR_REFUSAL_GROUPS];

		if (other == refusal || !uid_eq(other->uid, refusal->uid))
			continue;
		same[EMSTAR_SAME_USER] = true;
		same[EMSTAR_SAME_SESSION] = other->session == refusal->session;
		same[EMSTAR_SAME_PROCESS] = other->who.pid == refusal->who.pid;
		same[EMSTAR_SAME_MODULE] = !strcmp(other->who.module, refusal->who.module);
		for (i = 0; i < EMSTAR_NR_REFUSAL_GROUPS; i++) {
			other->nr_others[i] += same[i] * change;
			refusal->nr_others[i] += same[i] * change;
		}
	}
	if (!refusal->resolved)
		WRITE_ONCE(table->nr_unresolved, table->nr_unresolved + change);
}

/*
 * A full table forgets the refusal of the highest rank. First go those that no longer matter. Then
 * go those of the user that has the most, and among them those of the busiest session, module and
 * process. So a flood replaces its own refusals, and not those of others.
 */
static u64 rank_of(const struct emstar_refusal *refusal, ktime_t now)
{
	bool is_past = refusal->resolved || !emstar_pid_is_alive(refusal->who.pid);
	u64 rank = is_past && now - refusal->time >= EMSTAR_REFUSAL_RECENT;
	int i;

	for (i = 0; i < EMSTAR_NR_REFUSAL_GROUPS; i++)
		rank = rank << 8 | max_t(u8, refusal->nr_others[i], FAIR_SHARE - 1);
	return rank << 1 | is_past;
}

/* Among equals, the oldest is forgotten. */
static struct emstar_refusal **slot_to_reuse(struct emstar_refusals *table, ktime_t now)
{
	struct emstar_refusal **slot, **best = table->slots;
	u64 best_rank = 0;

	for (slot = table->slots; slot < table->slots + table->nr_used; slot++) {
		u64 rank = rank_of(*slot, now);

		if (rank > best_rank || (rank == best_rank && (*slot)->time < (*best)->time)) {
			best = slot;
			best_rank = rank;
		}
	}
	return best;
}

/* Finds the slot for @new, and gives it its id and count. */
static struct emstar_refusal **find_slot(struct emstar_refusals *table, struct emstar_refusal *new)
{
	struct emstar_refusal **slot, **earlier = NULL;

	for (slot = table->slots; slot < table->slots + table->nr_used; slot++) {
		if ((*slot)->purpose != new->purpose || strcmp((*slot)->path, new->path) ||
		    !is_own(*slot, &new->who))
			continue;
		if (!earlier || (*slot)->who.pid == new->who.pid)
			earlier = slot;
	}
	new->id = earlier ? (*earlier)->id : ++table->last_id;
	new->count = earlier ? (*earlier)->count + 1 : 1;
	if (earlier)
		return earlier;
	if (table->nr_used < EMSTAR_REFUSALS_MAX)
		return &table->slots[table->nr_used++];
	return slot_to_reuse(table, new->time);
}

/* Records that the current process was refused, and takes over @new. */
void emstar_refusal_record(struct emstar_refusal *new, struct emstar_device *dev,
			   enum emstar_purpose purpose)
{
	struct emstar_refusals *table = &dev->mount->refusals;
	struct emstar_refusal **slot, *old;
	bool is_repeat;

	trace_emstar_refuse(dev, new->cycle->length);
	new->time = ktime_get();
	new->purpose = purpose;
	new->uid = current_euid();
	emstar_pid_identify(get_pid(task_tgid(current)), &new->who);
	rcu_read_lock();
	new->session = get_pid(task_session(current));
	rcu_read_unlock();

	mutex_lock(&table->lock);
	slot = find_slot(table, new);
	old = *slot;
	if (old)
		count(table, old, -1);
	*slot = new;
	count(table, new, 1);
	is_repeat = old && old->id == new->id && old->who.pid == new->who.pid && !old->resolved;
	mutex_unlock(&table->lock);

	emstar_refusal_free(old);
	if (!is_repeat)
		emstar_list_touch(dev, EMSTAR_LIST_REFUSALS);
}

static bool is_resolved_by(const struct emstar_refusal *refusal, struct emstar_device *dev,
			   enum emstar_purpose purpose)
{
	struct emstar_identity self;

	if (refusal->resolved || refusal->purpose != purpose || strcmp(refusal->path, dev->path))
		return false;
	/* A server's next command may be allowed just because its call has taken another way. */
	if (refusal->cycle->hops[0].flags & EMSTAR_EDGE_FOR_CHILD)
		return refusal->who.pid == task_tgid(current);
	emstar_pid_identify(task_tgid(current), &self);
	return is_own(refusal, &self);
}

/* Notes that the current process has been allowed to use @dev. No lock may be held. */
void emstar_refusals_resolve(struct emstar_device *dev, enum emstar_purpose purpose)
{
	struct emstar_refusals *table = &dev->mount->refusals;
	struct emstar_refusal **slot;
	unsigned int resolved = 0;

	if (!READ_ONCE(table->nr_unresolved))
		return;

	mutex_lock(&table->lock);
	for (slot = table->slots; slot < table->slots + table->nr_used; slot++) {
		if (is_resolved_by(*slot, dev, purpose)) {
			(*slot)->resolved = true;
			resolved++;
		}
	}
	WRITE_ONCE(table->nr_unresolved, table->nr_unresolved - resolved);
	mutex_unlock(&table->lock);

	if (resolved)
		emstar_list_touch(dev, EMSTAR_LIST_REFUSALS);
}
