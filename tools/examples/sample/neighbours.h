/* SPDX-License-Identifier: MIT */
/* What neighbours.c publishes. The binary view is an array of these, sorted by name. */
#ifndef NEIGHBOURS_H
#define NEIGHBOURS_H

#define NEIGHBOURS_DEVICE "neighbours/list"
#define NEIGHBOURS_TYPE "neighbours/1"

struct neighbour {
	char name[65];
	char address[16];
};

#endif
