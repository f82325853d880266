#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A replay of 1 GB takes no more memory than one of 100 MB. It starts its own simulations."""

import os
import struct
import tempfile

import mcap_files as mcap
from rig import run_cases

FRAME = os.urandom((1 << 20) + 1)
RECORDS_PER_FRAME = 100

# Less than would be taken by a leak of the smallest allocation for each message
GROWTH_MAX_KIB = 1500


def messages(step, wrap):
    """A frame and some records, all within a tenth of a millisecond"""
    time = step * 100_000
    records = (mcap.message(2, time + i, wrap(b"record")) for i in range(RECORDS_PER_FRAME))
    return time, time + RECORDS_PER_FRAME - 1, b"".join(
        [mcap.message(1, time, wrap(FRAME)), *records])


def ours(steps):
    yield mcap.start("emstar 1.0.0")
    yield mcap.our_channel(1, "camera", "frames", "frame", len(FRAME))
    yield mcap.our_channel(2, "log", "stream", "record", 8)
    for step in range(steps):
        first, last, content = messages(
            step, lambda data: mcap.CDR + struct.pack("<I", len(data)) + data)
        yield mcap.chunk(first, last, content, "zstd", mcap.zstd_stored(content))


def theirs(steps):
    yield mcap.start() + mcap.channel(1, "/camera") + mcap.channel(2, "/log")
    for step in range(steps):
        yield messages(step, bytes)[2]


def peaks(layout, size):
    steps = size // len(FRAME) + 1
    count = steps * (1 + RECORDS_PER_FRAME)
    # /tmp may be in memory, and a simulation has its own.
    with tempfile.NamedTemporaryFile(dir="build", suffix=".mcap") as file:
        file.writelines(layout(steps))
        file.write(mcap.end())
        file.flush()
        listed, list_peak = mcap.measured("--list", file.name)
        printed, print_peak = mcap.measured("--print", file.name)
        played, play_peak = mcap.measured("--delay", "0", file.name,
                                          inside=[mcap.PLAIN, "sim", "--"])
    assert not listed.returncode and f": {count} messages" in listed.stdout, listed
    assert not printed.returncode and printed.stdout.count("\n") == count, printed.stderr
    assert not played.returncode and f"replayed {count} messages" in played.stderr, played
    print(f"# {size} bytes: --list {list_peak} KiB, --print {print_peak}, replay {play_peak}")
    return list_peak, print_peak, play_peak


def check_flat(layout):
    for small, large in zip(peaks(layout, 10**8), peaks(layout, 10**9)):
        assert large - small < GROWTH_MAX_KIB


def our_layout():
    check_flat(ours)


def a_file_with_no_chunks():
    check_flat(theirs)


run_cases(our_layout, a_file_with_no_chunks)
