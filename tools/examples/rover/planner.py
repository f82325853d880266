#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The rover's planner. It works out its heading from the IMU, and steers to planner/goal."""

import logging
import math
from dataclasses import dataclass
from typing import Annotated

import emstar
from emstar import Field, float32

SAMPLES_PER_REQUEST = 10
GAIN = 2.0


# The IMU's records have more fields. These are the ones that the planner needs.
@dataclass
class Sample:
    stamp: Annotated[int, Field("ns")]
    yaw_rate: Annotated[float32, Field("rad/s")]


@dataclass
class State:
    heading: Annotated[float32, Field("deg", "to the left of where it started")]
    on_course: Annotated[bool, Field(help="within a degree of the goal")]


async def steer(module: emstar.Module) -> None:
    with (emstar.Option("planner/speed", 0.0, min=0, max=2, help="m/s; 0 parks") as speed,
          emstar.Option("planner/goal", 0.0, min=-180, max=180, help="degrees") as goal,
          emstar.Status("planner/state", State(0, True)) as state,
          emstar.follow("imu/samples", Sample) as samples,
          emstar.Client("motor/drive") as motor):
        module.ready()
        heading, stamp = 0.0, math.inf
        async for sample in samples:
            # The stamps start again when the IMU does.
            heading += sample.yaw_rate * max(sample.stamp - stamp, 0) / 1e9
            stamp = sample.stamp
            if samples.sequence % SAMPLES_PER_REQUEST:
                continue
            error = math.remainder(math.radians(goal.value) - heading, math.tau)
            state.publish(State(math.degrees(heading), abs(error) < math.radians(1)))
            try:
                if speed.value:
                    await motor.acall(speed=speed.value, turn=GAIN * error, timeout=0.5)
            except emstar.Error as failure:
                logging.warning("%s", failure)


if __name__ == "__main__":
    emstar.run(steer)
