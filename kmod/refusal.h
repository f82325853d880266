/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mount's table of the latest refusals, which .refusals shows. */
#ifndef _EMSTAR_REFUSAL_H
#define _EMSTAR_REFUSAL_H

#include <linux/mutex.h>
#include <linux/uidgid.h>

#include "process.h"

struct emstar_cycle;
struct emstar_device;

/* What a process was refused, or allowed, to do with a device */
enum emstar_purpose {
	EMSTAR_TO_READ,
	EMSTAR_TO_WRITE,
	EMSTAR_TO_ADOPT,
};

/* The groups among which a full table is shared, from the widest. Each lies within one user. */
enum emstar_refusal_group {
	EMSTAR_SAME_USER,
	EMSTAR_SAME_SESSION,
	EMSTAR_SAME_MODULE,
	EMSTAR_SAME_PROCESS,
	EMSTAR_NR_REFUSAL_GROUPS,
};

/* It has no pointer to the device or the process, so it keeps neither alive. */
struct emstar_refusal {
	u64 id;
	u64 count;
	ktime_t time;
	enum emstar_purpose purpose;
	/* The process, or the one that followed it, has since been allowed to do this. */
	bool resolved;
	/* For each of its groups, how many other refusals in the table are in it */
	u8 nr_others[EMSTAR_NR_REFUSAL_GROUPS];
	kuid_t uid;
	struct pid *session;
	struct emstar_identity who;
	struct emstar_cycle *cycle;
	char path[];
};

struct emstar_refusals {
	/* Guards all below, and the refusals in @slots */
	struct mutex lock;
	/* Also read without the lock */
	unsigned int nr_unresolved;
	u64 last_id;
	/* The first @nr_used slots are in use, and the rest are NULL. A slot is never emptied. */
	unsigned int nr_used;
	struct emstar_refusal *slots[EMSTAR_REFUSALS_MAX];
};

struct emstar_refusal *emstar_refusal_alloc(const struct emstar_device *dev);
void emstar_refusal_free(struct emstar_refusal *refusal);
void emstar_refusal_record(struct emstar_refusal *new, struct emstar_device *dev,
			   enum emstar_purpose purpose);
void emstar_refusals_resolve(struct emstar_device *dev, enum emstar_purpose purpose);
void emstar_refusals_free(struct emstar_refusals *table);

#endif /* _EMSTAR_REFUSAL_H */
