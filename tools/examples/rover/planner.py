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


class Planner:
    def __init__(self) -> None:
        self.speed = emstar.Option("planner/speed", 0.0, min=0, max=2, help="m/s; 0 parks")
        self.goal = emstar.Option("planner/goal", 0.0, min=-180, max=180, help="degrees")
        self.state = emstar.Status("planner/state", State(0, True))
        self.samples = emstar.follow("imu/samples", Sample, max_age=1)
        self.motor = emstar.Client("motor/drive")
        self.heading = 0.0

    async def steer(self) -> None:
        stamp = math.inf
        async for sample in self.samples:
            # The stamps start again when the IMU does.
            self.heading += sample.yaw_rate * max(sample.stamp - stamp, 0) / 1e9
            stamp = sample.stamp
            if self.samples.sequence % SAMPLES_PER_REQUEST:
                continue
            error = math.remainder(math.radians(self.goal.value) - self.heading, math.tau)
            self.state.publish(State(math.degrees(self.heading), abs(error) < math.radians(1)))
            if self.speed.value:
                await self.motor.acall(speed=self.speed.value, turn=GAIN * error, timeout=0.5)


async def main(module: emstar.Module) -> None:
    planner = Planner()
    module.ready()
    while True:
        try:
            await planner.steer()
        except emstar.Error as failure:
            # The motor stops by itself. Steering goes on when the IMU and the motor are back.
            logging.warning("%s", failure)
            planner.state.publish(State(math.degrees(planner.heading), False))


if __name__ == "__main__":
    emstar.run(main)
