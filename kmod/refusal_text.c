// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The text of .refusals. */
#include <linux/cred.h>
#include <linux/seq_buf.h>

#include "cycle.h"
#include "mount.h"
#include "refusal_text.h"

/* The characters that have a meaning in a cycle are escaped in octal, as in /proc/mounts. */
static void show_name(struct seq_buf *out, const char *name)
{
	if (!*name)
		seq_buf_printf(out, "?");
	while (*name) {
		int len = strcspn(name, " ,?[\\");

		seq_buf_printf(out, "%.*s", len, name);
		name += len;
		if (*name)
			seq_buf_printf(out, "\\%03o", *name++);
	}
}

static const char *verb_of(const struct emstar_hop *hop)
{
	if (hop->flags & EMSTAR_EDGE_FOR_CHILD)
		return "child-needs";
	return hop->flags & EMSTAR_EDGE_READS ? "reads" : "needs";
}

/* As in "planner[40] needs motor/drive, motor[41] reads planner/heartbeat" */
static void show_cycle(struct seq_buf *out, const struct emstar_cycle *cycle)
{
	const struct emstar_identity *from = &cycle->start;
	unsigned int i;

	for (i = 0; i < emstar_cycle_nr_stored(cycle); from = &cycle->hops[i++].owner) {
		pid_t pid = pid_vnr(from->pid);

		seq_buf_printf(out, "%s", i ? ", " : "");
		show_name(out, pid ? from->module : "");
		seq_buf_printf(out, "[%d] %s ", pid, verb_of(&cycle->hops[i]));
		show_name(out, cycle->hops[i].device);
	}
}

static const char *state_of(const struct emstar_refusal *refusal)
{
	if (refusal->resolved)
		return "resolved";
	return emstar_pid_is_alive(refusal->who.pid) ? "lacking" : "exited";
}

static void show_refusal(struct seq_buf *out, const struct emstar_refusal *refusal)
{
	static const char *const actions[] = {
		[EMSTAR_TO_READ] = "read",
		[EMSTAR_TO_WRITE] = "write",
		[EMSTAR_TO_ADOPT] = "adopt",
	};
	const struct emstar_identity *who = &refusal->who;

	seq_buf_printf(out, "%s\t%llu\t%d\t%s\t%s\t%u\t%d", refusal->path, refusal->id,
		       pid_vnr(who->pid), emstar_name_cell(who, who->comm),
		       emstar_name_cell(who, who->module),
		       from_kuid_munged(current_user_ns(), refusal->uid),
		       pid_vnr(refusal->session));
	seq_buf_printf(out, "\t%s\t%s\t%llu\t%lld\t%u\t", actions[refusal->purpose],
		       state_of(refusal), refusal->count, ktime_get() - refusal->time,
		       refusal->cycle->length);
	show_cycle(out, refusal->cycle);
	seq_buf_printf(out, "\n");
}

/* An open may be waiting for the lock, so it is dropped after each line. */
void emstar_refusals_show(struct seq_buf *out, struct emstar_mount *mount)
{
	struct emstar_refusals *table = &mount->refusals;
	int i;

	for (i = 0; i < EMSTAR_REFUSALS_MAX && !seq_buf_has_overflowed(out); i++) {
		mutex_lock(&table->lock);
		if (table->slots[i])
			show_refusal(out, table->slots[i]);
		mutex_unlock(&table->lock);
	}
}
