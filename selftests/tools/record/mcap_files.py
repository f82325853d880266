# SPDX-License-Identifier: MIT
"""MCAP files for tests: read and written by Foxglove's libraries, or built here byte by byte."""

import json
import os
import struct
import subprocess
import sys
import zlib

sys.path += ["selftests/tools", "lib/python"]
from rig import PATIENCE, check

STORED = "selftests/tools/record/stored"
MAGIC = b"\x89MCAP0\r\n"
HEADER, FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX = range(1, 8)
DATA_END = 15
CDR = b"\0\1\0\0"

# This build has no sanitizers, for tests that measure memory or run it thousands of times.
PLAIN = "build/bin/emstar"


def replay(*arguments, program="emstar"):
    return subprocess.run([program, "replay", "--quiet", *arguments], capture_output=True,
                          text=True, errors="replace", timeout=PATIENCE)


def lines(*arguments):
    """The JSON lines of a replay that must succeed"""
    result = replay(*arguments)
    assert not result.returncode, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def foxglove(verb, files):
    node = subprocess.run(["node", "selftests/tools/record/foxglove.js", verb],
                          input=json.dumps(files), capture_output=True, text=True, timeout=PATIENCE,
                          env=os.environ | {"NODE_PATH": "build/npm/node_modules"})
    assert not node.returncode, node.stderr
    return node.stdout.splitlines()


def without_padding(fields):
    """For json.loads(). Padding must be zeros, and not what was in the writer's memory."""
    padding = {name: item for name, item in fields.items() if name.startswith("emstar_padding_")}
    check({name: [0] * len(item) for name, item in padding.items()}, padding)
    return {name: item for name, item in fields.items() if name not in padding}


def read(*paths):
    """Gives the messages of each file, as Foxglove decodes them."""
    return [json.loads(line, object_hook=without_padding) for line in foxglove("read", paths)]


def record(op, content):
    return struct.pack("<BQ", op, len(content)) + content


def records(data):
    """Gives the op, the start and the end of each record of a file."""
    start = len(MAGIC)
    while start < len(data) - len(MAGIC):
        op, length = struct.unpack_from("<BQ", data, start)
        yield op, start, start + 9 + length
        start += 9 + length


def counted(*items):
    items = [item.encode() if isinstance(item, str) else item for item in items]
    return b"".join(struct.pack("<I", len(item)) + item for item in items)


def start(library="test"):
    return MAGIC + record(HEADER, counted("ros2", library))


def end():
    return record(DATA_END, bytes(4)) + record(FOOTER, bytes(20)) + MAGIC


def channel(number, topic, metadata=b""):
    return record(CHANNEL, struct.pack("<HH", number, 0) + counted(topic, "cdr", metadata))


def our_channel(number, name, kind, role, max_size, version=1):
    """A channel as emstar record defines it, whose messages have the form "bytes"."""
    keys = dict(format=version, role=role, form="bytes", run=1, clock_offset=0, sequence_high=0,
                name=name, kind=kind, flags=0, mode=0o666, timeout=0, max_size=max_size,
                ring_size=0, type="bytes", schema="")
    return channel(number, f"/{name}",
                   b"".join(counted(f"emstar.{key}", str(item)) for key, item in keys.items()))


def message(number, time, data):
    return record(MESSAGE, struct.pack("<HIQQ", number, 0, time, time) + data)


def chunk(first, last, content, compression="", packed=None, size=None):
    packed = content if packed is None else packed
    size = len(content) if size is None else size
    return record(CHUNK, struct.pack("<QQQI", first, last, size, zlib.crc32(content)) +
                  counted(compression) + struct.pack("<Q", len(packed)) + packed)


ZSTD_BLOCK = 128 << 10


def zstd_frame(blocks):
    """It does not tell its size, and ends with an empty block."""
    return b"".join([b"\x28\xb5\x2f\xfd\0\x38", *blocks, b"\1\0\0"])


def zstd_stored(data):
    parts = (data[at:at + ZSTD_BLOCK] for at in range(0, len(data), ZSTD_BLOCK))
    return zstd_frame((len(part) << 3).to_bytes(3, "little") + part for part in parts)


def zstd_zeros(size):
    return zstd_frame([(ZSTD_BLOCK << 3 | 2).to_bytes(3, "little") + b"\0"] * (size // ZSTD_BLOCK))


def measured(*arguments, inside=()):
    """Runs a replay, and gives its result and its peak memory in KiB."""
    result = subprocess.run([*inside, "time", "-qf", "%M", PLAIN, "replay", *arguments],
                            capture_output=True, text=True, timeout=2 * PATIENCE)
    result.stderr, _, peak = result.stderr.rstrip().rpartition("\n")
    return result, int(peak)
