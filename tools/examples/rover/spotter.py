# SPDX-License-Identifier: MIT
"""Finds the red beacon in the pictures of the rover's camera, and publishes its bearing."""

import logging
import math
from dataclasses import dataclass
from typing import Annotated

import numpy

import emstar
from emstar import Field, float32, uint32

# The beacon is larger than this, so the search may leave out the pixels in between.
STRIDE = 8


@dataclass
class Image:
    width: uint32
    height: uint32
    step: uint32
    encoding: Annotated[str, Field(length=16)]
    focal_length: float32


@dataclass
class Beacon:
    visible: bool = False
    bearing: Annotated[float32, Field("deg", "to the left, to the nearest degree")] = 0


def find_beacon(frame: emstar.Frame[Image]) -> Beacon:
    header = frame.header
    if header.encoding != "rgb8":
        raise ValueError(f"the camera gives {header.encoding}, and the spotter needs rgb8")
    # These arrays are views of the camera's own buffer.
    rows = numpy.asarray(frame).reshape(header.height, header.step)
    image = rows[:, :3 * header.width].reshape(header.height, header.width, 3)
    sample = image[::STRIDE, ::STRIDE]
    _, columns = numpy.nonzero((sample[..., 0] > 200) & (sample[..., 1] < 50))
    if not columns.size:
        return Beacon()
    left = header.width / 2 - STRIDE * float(columns.mean())
    return Beacon(True, round(math.degrees(math.atan2(left, header.focal_length))))


async def main(module: emstar.Module) -> None:
    beacon = emstar.Status("spotter/beacon", Beacon())
    frames = emstar.frames("camera/image", Image, max_age=1)
    module.ready()
    while True:
        try:
            async for frame in frames:
                beacon.publish(find_beacon(frame), time=frame.time)
        except emstar.Error as failure:
            logging.warning("%s", failure)
            beacon.publish(Beacon())


if __name__ == "__main__":
    emstar.run(main)
