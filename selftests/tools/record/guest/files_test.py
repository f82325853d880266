#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The devices that a replay makes of other programs' files, of old ones and of damaged ones."""

import contextlib
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

sys.dont_write_bytecode = True
sys.path.append("selftests/tools/record")
import foreign
import mcap_files as mcap
from recordings import start
from rig import PATIENCE, check, main, output, path, wait_until

import emstar

tmp = tempfile.TemporaryDirectory()
FILE = f"{tmp.name}/file.mcap"

# A message this long after the others keeps the devices there.
HOUR = 3600_000


@contextlib.contextmanager
def replayed(file):
    """Plays all that a file has, and keeps its devices."""
    file["channels"].append(dict(topic="/last", encoding="json"))
    end = max(time for _, time, _ in file["messages"]) + 1
    file["messages"] += [(len(file["channels"]) - 1, time, "31") for time in (end, HOUR)]
    foreign.write(file)
    with start("replay", "--delay", "0", FILE) as replay:
        wait_until(lambda: os.path.exists(path("last")) or replay.poll() is not None)
        assert replay.poll() is None, replay.stderr.read()
        with emstar.follow("last", last="all", timeout=PATIENCE) as last:
            next(last)
        yield replay


def held(*names):
    return map(json.loads, output("emstar", "get", "--json", "--last", "all", *names).splitlines())


def channels_become_streams():
    with replayed(foreign.mixed(FILE, compression="zstd", chunkSize=200, extras=True)) as replay:
        found = [line for line in held(*foreign.CHANNELS) if line["event"] == "record"]
        check(1e300, emstar.get("odd").inner[1].wide)
        assert "proto: a record cannot be empty" in replay.stderr.readline()
    check([(name, item) for name, (_, _, items) in foreign.CHANNELS.items() for item in items
           if item], [(line["name"], foreign.data_of(line)) for line in found])
    check([1, 3], [line["sequence"] for line in found if line["name"] == "proto"])


def long_messages_arrive_whole():
    most, over = os.urandom(1 << 20), os.urandom((1 << 20) + 1)
    with replayed(foreign.file(FILE, [dict(topic="/most"), dict(topic="/over")],
                               [(0, 0, most), (1, 1, over)], compression="lz4")):
        assert emstar.get("most", bytes) == most
        with emstar.frames("over", timeout=PATIENCE) as frames:
            assert bytes(next(frames).data) == over


def no_topic_leaves_the_mount():
    outside = f"{tmp.name}/outside"
    topics = [topic for topic, _ in foreign.RENAMED] + [f"/{outside}", f"/../../..{outside}"]
    names = [name for _, name in foreign.RENAMED] + [outside[1:], f"_./_./_.{outside}"]
    with replayed(foreign.topics(FILE, topics)):
        check(list(map(str, range(len(names)))), [line["value"] for line in held(*names)])
    assert not os.path.lexists(outside)


def a_replay_ends_at_the_damage():
    """It does not wait out the hour for which the recording goes on."""
    def chunk(time):
        return mcap.chunk(time, time, mcap.message(1, time, mcap.CDR + mcap.counted("data")))

    Path(FILE).write_bytes(
        mcap.start("emstar 1.0.0") + mcap.our_channel(1, "log", "stream", "record", 8) +
        chunk(1) + chunk(2).replace(b"data", b"date") + chunk(HOUR * 10**6) + mcap.end())
    result = mcap.replay("--delay", "0", FILE)
    assert result.returncode == 1 and "a chunk's checksum is wrong" in result.stderr, result


@dataclass
class TodaysImu:
    """In another order than either of the recording's two structures, and with new fields"""

    voltage: float | None
    heat: emstar.float32 | None
    yaw: Annotated[float, emstar.Field("rad")]
    state: emstar.uint8


def an_old_recording_reaches_a_reader_whose_structure_has_changed():
    """The replay loops, so a slow reader gets what it has missed in a later pass."""
    wanted = [TodaysImu(None, None, 0.25, 1), TodaysImu(None, None, -0.5, 2),
              TodaysImu(None, 36.5, 0.75, 3)]
    missing = wanted.copy()

    def has_all():
        record = next(imu)
        assert record in wanted, record
        missing[:] = [each for each in missing if each != record]
        return not missing

    with (start("replay", "--loop", f"{mcap.STORED}/format-1.mcap", "imu"),
          emstar.follow("imu", TodaysImu, last="all", timeout=PATIENCE, on_loss=int) as imu):
        wait_until(has_all)


main(
    channels_become_streams,
    long_messages_arrive_whole,
    no_topic_leaves_the_mount,
    a_replay_ends_at_the_damage,
    an_old_recording_reaches_a_reader_whose_structure_has_changed,
)
