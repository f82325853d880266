/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Processes as vertices of the graph. Devices are vertices too: a client has an edge to a device,
 * and the device has one to its owner. So adopting or ending a device changes a single edge,
 * however many clients it has.
 */
#ifndef _EMSTAR_PROCESS_H
#define _EMSTAR_PROCESS_H

#include <linux/rbtree.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "graph.h"

struct emstar_device;

struct emstar_process {
	struct emstar_vertex vertex;
	struct rb_node node;
	unsigned long refs;
	struct pid *pid;
};

/* An edge from a process to a device. All zeros is none. */
struct emstar_dependency {
	struct emstar_edge edge;
	struct emstar_process *process;
};

struct emstar_process *emstar_process_get_current(void);
void emstar_process_put(struct emstar_process *process);
bool emstar_pid_is_alive(struct pid *pid);
void emstar_pid_comm(struct pid *pid, char comm[TASK_COMM_LEN]);

int emstar_dependency_add(struct emstar_dependency *dep, struct emstar_device *dev);
void emstar_dependency_remove(struct emstar_dependency *dep);

/* For a dependency that was allocated on its own. @dep may be NULL. */
static inline void emstar_dependency_free(struct emstar_dependency *dep)
{
	if (dep) {
		emstar_dependency_remove(dep);
		kfree(dep);
	}
}

static inline bool emstar_process_is_current(const struct emstar_process *process)
{
	return process->pid == task_tgid(current);
}

#endif /* _EMSTAR_PROCESS_H */
