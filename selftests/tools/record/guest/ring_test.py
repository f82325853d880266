#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""emstar record --max-size."""

import contextlib
import os
import signal
import sys

sys.dont_write_bytecode = True
from recordings import (check_failure, listed, main, printed, record, run, start, story,
                        wait_for_clients, wait_for_story)
from rig import PATIENCE, check, wait_until

import emstar

SIZE = 200 * 1024
RING = "--max-size", "200k"


def files():
    return sorted(os.listdir())


def size():
    return sum(map(os.path.getsize, files()))


def append(stream, count):
    for _ in range(count):
        stream.append(os.urandom(1000))


def numbers(file):
    return [line["sequence"] for line in printed(file) if line["event"] == "record"]


def the_newest_data_is_kept_within_the_size():
    with (emstar.Stream("s", bytes, ring_size=4 << 20) as stream, emstar.Status("still", "calm"),
          emstar.Stream("idle", str), record("a.mcap", *RING)):
        with emstar.Status("brief", "x"):
            wait_for_clients("brief")
        wait_for_story("a.mcap", "brief", ["up", "x", "gone"])
        append(stream, 1000)
    assert SIZE * 3 // 4 < size() <= SIZE and "a.000001.mcap" not in files(), (size(), files())
    kept = numbers("a.mcap")
    check(list(range(1001 - len(kept), 1001)), kept)
    check(kept, sum(map(numbers, files()), []))
    for file in "a.mcap", *files():
        check(["idle", "s", "still"], list(listed(file)))
        check(["calm"], story(printed(file, "still"))[:1])
        check((1, 0), (listed(file)["still"]["messages"], listed(file)["still"]["restarts"]))
        check("", run("replay", "--list", file).stderr)


def a_ring_is_resumed_or_replaced_only_when_asked():
    for text, arguments in ("one", []), ("two", ["--resume"]):
        with emstar.Status("v", text):
            check(0, run("record", "-t", "0", "-o", "a.mcap", *RING, *arguments).returncode)
        for other in RING, ():
            check_failure(run("record", "-t", "0", "-o", "a.mcap", *other), "a.000001.mcap exists")
    check(["one", "two"], story(printed("a.mcap")))
    check(1, listed("a.mcap")["v"]["restarts"])
    check(0, run("record", "-t", "0", "-o", "a.mcap", *RING, "--force").returncode)
    check((["a.000001.mcap"], {}), (files(), listed("a.mcap")))


def a_resumed_ring_stays_within_the_size():
    for _ in range(3):
        with (emstar.Stream("s", bytes) as stream, record("a.mcap", *RING, "--resume")):
            append(stream, 120)
        assert size() <= SIZE
    check(list(range(1, 121)), numbers("a.mcap")[-120:])


def a_ring_has_one_recorder_and_tells_of_a_missing_file():
    with emstar.Stream("s", bytes) as stream, record("a.mcap", *RING):
        check_failure(run("record", "-o", "a.mcap", *RING, "--resume"), "another recorder")
        append(stream, 100)
    os.remove("a.000002.mcap")
    check_failure(run("replay", "--list", "a.mcap"), "lacks the file before a.000003.mcap")


def many_devices_leave_room_for_data_or_are_refused():
    with contextlib.ExitStack() as stack:
        for n in range(20):
            stack.enter_context(emstar.Status(f"v{n}", n))
        stream = stack.enter_context(emstar.Stream("s", bytes, ring_size=4 << 20))
        with record("a.mcap", *RING):
            append(stream, 500)
        assert len(numbers("a.mcap")) > 40
        with start("record", "-o", "b.mcap", "--max-size", "100k") as recorder:
            wait_until(lambda: append(stream, 10) or recorder.poll())
            assert "for the devices' descriptions and values; allow" in recorder.stderr.read()


def frames_that_wait_do_not_push_out_newer_data():
    """The writing thread gets no CPU until far more has been read than the ring holds."""
    noise = os.urandom(1 << 20)
    with (emstar.Stream("s", str) as stream,
          emstar.FrameServer("f", max_size=16 << 20) as camera,
          record("a.mcap", "--max-size", "16m") as recorder):
        for priority, pid in enumerate((0, recorder.pid), 1):
            os.sched_setscheduler(pid, os.SCHED_FIFO, os.sched_param(priority))
        for n in range(50):
            with camera.borrow() as loan:
                loan.data[:len(noise)] = noise
                loan.publish(b"", length=len(noise))
            stream.append(str(n))
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    check("49", story(printed("a.mcap", "s"))[-1])


def a_frame_that_cannot_fit_is_an_error():
    with (emstar.FrameServer("f", max_size=2 * SIZE) as camera,
          start("record", "-o", "a.mcap", *RING) as recorder):
        wait_until(files)
        with camera.borrow() as loan:
            loan.data[:] = os.urandom(2 * SIZE)
            loan.publish(b"")
        check(1, recorder.wait(PATIENCE))
        assert "--max-size 200KiB is too small" in recorder.stderr.read()
    assert all(run("replay", "--list", file).returncode == 0 for file in files())


signal.alarm(4 * PATIENCE)
main(
    the_newest_data_is_kept_within_the_size,
    a_ring_is_resumed_or_replaced_only_when_asked,
    a_resumed_ring_stays_within_the_size,
    a_ring_has_one_recorder_and_tells_of_a_missing_file,
    many_devices_leave_room_for_data_or_are_refused,
    frames_that_wait_do_not_push_out_newer_data,
    a_frame_that_cannot_fit_is_an_error,
)
