/* SPDX-License-Identifier: MIT */
/* An fd that is readable when anything has been mounted or unmounted, which inotify does not tell. */
#ifndef EMSTAR_LOOP_EVENTS_MOUNTS_H
#define EMSTAR_LOOP_EVENTS_MOUNTS_H

struct emstar_mounts {
	int fd; /* the one to poll; -1 if the process may not read its table of mounts */
	int table;
};

/* Close it even if this fails. */
int emstar_mounts_open(struct emstar_mounts *mounts);
void emstar_mounts_close(struct emstar_mounts *mounts);

/* Makes the fd unreadable until the next change. */
void emstar_mounts_acknowledge(struct emstar_mounts *mounts);

#endif
