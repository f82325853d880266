/* SPDX-License-Identifier: MIT */
/* An fd that becomes readable after any mount or unmount, which inotify does not report. */
#ifndef EMSTAR_LOOP_EVENTS_MOUNTS_H
#define EMSTAR_LOOP_EVENTS_MOUNTS_H

struct emstar_mounts {
	int fd; /* the fd to poll; -1 if the process cannot read /proc/self/mountinfo */
	int table;
};

/* Call emstar_mounts_close() even if this fails. */
int emstar_mounts_open(struct emstar_mounts *mounts);
void emstar_mounts_close(struct emstar_mounts *mounts);

/* Makes the fd unreadable until the next change. */
void emstar_mounts_acknowledge(struct emstar_mounts *mounts);

#endif
