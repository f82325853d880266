/* SPDX-License-Identifier: MIT */
/* The structures on the rover's devices. */
#ifndef ROVER_H
#define ROVER_H

#include <emstar/emstar.h>

/* clang-format off */

/* A record of imu/samples */
struct imu_sample {
	float ax, ay, az;
	float yaw_rate;
	int64_t stamp;
};

EMSTAR_SCHEMA(imu_sample_schema, struct imu_sample,
	      EMSTAR_FIELD(ax, "m/s^2", "forward"),
	      EMSTAR_FIELD(ay, "m/s^2", "to the left"),
	      EMSTAR_FIELD(az, "m/s^2", "up"),
	      EMSTAR_FIELD(yaw_rate, "rad/s", "to the left"),
	      EMSTAR_FIELD(stamp, "ns", "since the IMU started"));

/* A request to motor/drive */
struct drive {
	float speed;
	float turn;
};

EMSTAR_SCHEMA(drive_schema, struct drive,
	      EMSTAR_FIELD(speed, "m/s", "negative to reverse"),
	      EMSTAR_OPTIONAL(turn, "rad/s", "to the left"));

/* The value of motor/state, and the reply of motor/drive */
struct motor_state {
	float speed;
	float turn;
	bool limited;
};

EMSTAR_SCHEMA(motor_state_schema, struct motor_state,
	      EMSTAR_FIELD(speed, "m/s"),
	      EMSTAR_FIELD(turn, "rad/s"),
	      EMSTAR_FIELD(limited, NULL, "more was asked for than the motor can do"));

/* The header of a frame of camera/image */
struct image {
	uint32_t width, height;
	uint32_t step;
	char encoding[16];
	float focal_length;
};

EMSTAR_SCHEMA(image_schema, struct image,
	      EMSTAR_FIELD(width, NULL, "pixels"),
	      EMSTAR_FIELD(height, NULL, "pixels"),
	      EMSTAR_FIELD(step, NULL, "bytes in a row"),
	      EMSTAR_FIELD(encoding, NULL, "as in ROS"),
	      EMSTAR_FIELD(focal_length, NULL, "pixels"));

/* clang-format on */

#endif
