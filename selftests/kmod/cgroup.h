/* SPDX-License-Identifier: MIT */
/* Memory cgroups. They count the kernel's memory too, but not what KASAN keeps in quarantine. */
#ifndef SELFTESTS_KMOD_CGROUP_H
#define SELFTESTS_KMOD_CGROUP_H

#include "helpers.h"

/* In the sandbox: moves @pid, or the caller for 0, to a cgroup that is made if need be. */
void cgroup_enter(const char *name, pid_t pid);

/* Moves @pid back to the root, and removes the cgroup. */
void cgroup_leave(const char *name, pid_t pid);

/* Its directory */
int cgroup_open(const char *name);

long cgroup_memory(const char *name);
void cgroup_limit(const char *name, long bytes);

/* Asks for the change, which is done when cgroup_is_frozen() says so. */
void cgroup_freeze(const char *name, bool frozen);
bool cgroup_is_frozen(const char *name);

#endif /* SELFTESTS_KMOD_CGROUP_H */
