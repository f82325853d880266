#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""mapped()"""

import functools
import subprocess
import sys
import time
from dataclasses import dataclass

sys.dont_write_bytecode = True
sys.path.append("selftests/lib/python")
from helpers import feed, python, raises, typed
from rig import check, main, wait_until

import emstar

# A process may read its own device only if that makes no dependency.
own_status = functools.partial(emstar.Status, passive=True)


@dataclass
class Pose:
    x: float
    y: float | None = None


def it_gives_the_newest_value_across_restarts():
    with emstar.mapped("pose", Pose) as pose:
        check(None, pose.value)
        with typed("status", "pose", "float64 x", {"x": 1}) as server:
            check(Pose(1), pose.value)
            feed(server, {"x": 2})
            wait_until(lambda: pose.value == Pose(2))
        check(None, pose.value)
        with typed("status", "pose", "float64 y\nfloat64 x", {"x": 3, "y": 4}):
            check(Pose(3, 4), pose.value)
        with typed("status", "pose", "float32 x", {"x": 5}):
            with raises(emstar.SchemaError, "'x' is float32 in the server"):
                pose.value
        check(None, pose.value)


def the_last_value_of_an_ended_device_is_not_given():
    with emstar.mapped("it") as it:
        with own_status("it", "one") as status:
            check("one", it.value)
            status.publish("two")
        check(None, it.value)
        with own_status("it", "three") as status:
            check("three", it.value)
            status.publish("four")
        with own_status("it", Pose(5, 6)):
            check(6, it.value.y)


def a_stale_or_absent_value_is_none():
    with own_status("it", Pose) as status, emstar.mapped("it", Pose, max_age=30) as it:
        check(None, it.value)
        status.publish(Pose(1, 0), time=time.monotonic() - 31)
        check(None, it.value)
        then = time.monotonic() - 0.5
        status.publish(Pose(2, 0), time=then)
        check((Pose(2, 0), 3), (it.value, it.sequence))
        assert abs(it.time - then) < 1e-6


def a_long_value_is_read_too():
    with emstar.Status("it", b"short") as status, emstar.mapped("it", passive=True) as it:
        for value in (bytes(5000), b"short again"):
            status.publish(value)
            check([value, value], [it.value, it.value])


# With its fds closed, no system call could get it a value.
WITH_NO_FDS = """
import os, sys, emstar
it = emstar.mapped("it", int, max_age=600)
os.closerange(3, 1024)
while True:
    print(it.value, flush=True)
    sys.stdin.readline()
"""


def a_read_makes_no_system_call():
    with emstar.Status("it", 0) as status, python(WITH_NO_FDS, stdin=subprocess.PIPE, bufsize=0,
                                                  stdout=subprocess.PIPE) as reader:
        for number in range(5):
            check(b"%d\n" % number, reader.stdout.readline())
            status.publish(number + 1)
            reader.stdin.write(b"\n")


main(it_gives_the_newest_value_across_restarts, the_last_value_of_an_ended_device_is_not_given,
     a_stale_or_absent_value_is_none, a_long_value_is_read_too, a_read_makes_no_system_call)
