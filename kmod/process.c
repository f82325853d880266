// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The table of processes that own or use devices, and their edges to devices. */
#include <linux/pid.h>
#include <linux/slab.h>

#include "device.h"
#include "process.h"
#include "trace.h"

/* The lock guards the tree, and the count of references in each process. */
static struct rb_root processes = RB_ROOT;
static DEFINE_SPINLOCK(processes_lock);

static struct emstar_process *process_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct emstar_process, node);
}

static int pid_cmp(const void *pid, const struct rb_node *node)
{
	const void *other = process_of(node)->pid;

	return pid < other ? -1 : pid > other;
}

static bool pid_less(struct rb_node *a, const struct rb_node *b)
{
	return pid_cmp(process_of(a)->pid, b) < 0;
}

/* Returns the process of @pid, with a reference. If there is none, adds @new unless it is NULL. */
static struct emstar_process *find_or_add(struct pid *pid, struct emstar_process *new)
{
	struct emstar_process *process;

	spin_lock(&processes_lock);
	process = process_of(rb_find(pid, &processes, pid_cmp));
	if (!process && new) {
		process = new;
		process->pid = get_pid(pid);
		rb_add(&process->node, &processes, pid_less);
	}
	if (process)
		process->refs++;
	spin_unlock(&processes_lock);
	return process;
}

/* Returns NULL when out of memory. */
struct emstar_process *emstar_process_get_current(void)
{
	struct emstar_process *process, *new;

	process = find_or_add(task_tgid(current), NULL);
	if (process)
		return process;

	new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	process = find_or_add(task_tgid(current), new);
	if (process != new)
		kfree(new);
	return process;
}

void emstar_process_put(struct emstar_process *process)
{
	bool last;

	if (!process)
		return;

	spin_lock(&processes_lock);
	last = !--process->refs;
	if (last)
		rb_erase(&process->node, &processes);
	spin_unlock(&processes_lock);

	if (last) {
		put_pid(process->pid);
		kfree(process);
	}
}

/* A zombie counts as dead. A process whose first thread has exited while others run is alive. */
bool emstar_pid_is_alive(struct pid *pid)
{
	struct task_struct *task;
	bool alive;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	alive = task && atomic_read(&task->signal->live);
	rcu_read_unlock();
	return alive;
}

/* The name is empty if the process is gone or hidden from the caller. It has no tab or newline. */
void emstar_pid_comm(struct pid *pid, char comm[TASK_COMM_LEN])
{
	struct task_struct *task;

	memset(comm, 0, TASK_COMM_LEN);

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	if (task && pid_vnr(pid))
		strscpy_pad(comm, task->comm, TASK_COMM_LEN);
	rcu_read_unlock();

	for (; *comm; comm++) {
		if (emstar_is_control(*comm))
			*comm = '?';
	}
}

/* Makes the current process depend on @dev, unless that would close a cycle. */
int emstar_dependency_add(struct emstar_dependency *dep, struct emstar_device *dev)
{
	struct emstar_process *process = emstar_process_get_current();
	unsigned int cycle;

	if (!process)
		return -ENOMEM;

	emstar_graph_lock();
	cycle = emstar_graph_cycle(&process->vertex, &dev->vertex);
	if (!cycle)
		emstar_edge_link(&dep->edge, &process->vertex, &dev->vertex);
	emstar_graph_unlock();

	if (cycle) {
		trace_emstar_refuse(dev, cycle / 2);
		emstar_process_put(process);
		return -EDEADLK;
	}
	dep->process = process;
	return 0;
}

void emstar_dependency_remove(struct emstar_dependency *dep)
{
	if (!dep->process)
		return;

	emstar_graph_lock();
	emstar_edge_unlink(&dep->edge);
	emstar_graph_unlock();

	emstar_process_put(dep->process);
	dep->process = NULL;
}
