/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Processes as vertices of the graph. Devices are vertices too: a client has an edge to a device,
 * and the device has one to its owner. So adopting or ending a device changes a single edge,
 * however many clients it has.
 */
#ifndef _EMSTAR_PROCESS_H
#define _EMSTAR_PROCESS_H

#include <linux/emstar.h>
#include <linux/rbtree.h>
#include <linux/sched/signal.h>

#include "graph.h"

/* The lock of the table of processes guards @node, @refs, @names and @nr_waiting. */
struct emstar_process {
	struct emstar_vertex vertex;
	struct rb_node node;
	unsigned long refs;
	struct pid *pid;
	/* struct emstar_name, the newest first */
	struct hlist_head names;
	/* How many of its live devices have EMSTAR_DEVICE_WAITS_FOR_CHILDREN */
	unsigned long nr_waiting;
	/* Its threads that inherit priorities; see inherit.c */
	struct hlist_head inheritors;
};

/* The owner of every vacant device. It has no pid, and no edge starts at it. */
extern struct emstar_process emstar_no_process;

/* A name from EMSTAR_IOC_NAME. It holds a reference on its process. */
struct emstar_name {
	struct hlist_node node;
	struct emstar_process *process;
	char text[EMSTAR_NAME_SIZE];
};

/*
 * What a process was called at one moment. The names have no control characters, and are empty if
 * the process was gone. Show them only to a reader whose namespace has @pid.
 */
struct emstar_identity {
	struct pid *pid;
	char comm[TASK_COMM_LEN];
	/* Its own name, or that of its nearest ancestor that has one, or else @comm */
	char module[EMSTAR_NAME_SIZE];
};

struct emstar_process *emstar_process_get_current(void);
struct emstar_process *emstar_process_get(struct emstar_process *process);
void emstar_process_put(struct emstar_process *process);
void emstar_process_count_waiting(struct emstar_process *process, long change);
int emstar_process_get_waiting_ancestors(struct emstar_process *found[EMSTAR_ANCESTORS_MAX]);
void emstar_process_add_name(struct emstar_name *name);
void emstar_process_remove_name(struct emstar_name *name);

bool emstar_pid_is_alive(struct pid *pid);
void emstar_pid_identify(struct pid *pid, struct emstar_identity *identity);

static inline bool emstar_process_is_current(const struct emstar_process *process)
{
	return process->pid == task_tgid(current);
}

/* One of @who's names as a list shows it to the current process */
static inline const char *emstar_name_cell(const struct emstar_identity *who, const char *name)
{
	return *name && pid_vnr(who->pid) ? name : "-";
}

/* iscntrl() would not do, because it takes some bytes of UTF-8 for Latin-1 control characters. */
static inline bool emstar_is_control(u8 c)
{
	return c < ' ' || c == 0x7f;
}

#endif /* _EMSTAR_PROCESS_H */
