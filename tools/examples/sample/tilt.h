/* SPDX-License-Identifier: MIT */
/* The records that sensor.c appends to its stream. */
#ifndef TILT_H
#define TILT_H

#define TILT_DEVICE "imu/tilt"
#define TILT_TYPE "tilt/1"

struct tilt {
	double pitch, roll;
};

#endif
