/* SPDX-License-Identifier: MIT */
/* What the gateway's modules share: the layouts of their binary data. */
#ifndef GATEWAY_H
#define GATEWAY_H

#include <errno.h>

#include <emstar/emstar.h>

#define FIX_TYPE "fix/1"

/* All in degrees */
struct fix {
	double latitude;
	double longitude;
	double course;
};

#define TURN_TYPE "turn/1"
#define TURN_PERIOD EMSTAR_MS(5)

struct turn {
	double degrees_per_second;
};

#endif
