/* SPDX-License-Identifier: MIT */
#ifndef RECORDING_H
#define RECORDING_H

#include <emstar/emstar.h>

#include "../race.h"

#define DEVICE "imu"
#define NR_RECORDS 250000L

/* What an inertial sensor reports */
struct sample {
	uint32_t counter;
	uint32_t status;
	float acceleration[3];
	float rotation[3];
	float magnetic_field[3];
	float orientation[4];
	float temperature;
};

/**
 * struct saver - one way to save the stream in a file
 * @name: as that of a &struct contender
 * @save: runs in a process of its own. It creates the file once it has opened the stream, and
 *        finishes it after the last record or at SIGTERM.
 * @verify: checks that the file has all the records
 */
struct saver {
	const char *name;
	void (*save)(const char *path);
	void (*verify)(const char *path);
};

/* sensor.c: every call of sensor_run() appends the same NR_RECORDS samples. */
struct emstar_server *sensor_new(void);
void sensor_run(struct emstar_server *server);

/* recorder.c */
extern const struct saver recorder;

/* zstd.c */
extern const struct saver zstd_data, zstd_stamped;

#endif
