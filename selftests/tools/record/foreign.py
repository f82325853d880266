# SPDX-License-Identifier: MIT
"""What the tests have Foxglove's writer put in files, and the devices that it must become."""

import json
import struct

from mcap_files import CDR, foxglove

NESTED = "=" * 80 + "\nMSG: "

# In CDR, "after" follows "last" at once, and "first" is not aligned as its structure is in C.
ODD = f"""uint8 before
test/Inner[2] inner
uint8 after
int16[3] shorts
bool flag
float32 real
{NESTED}test/Inner
uint8 first
float64 wide
int8 last
"""
ODD_VALUE = {"before": 1, "inner": [{"first": 2, "wide": -0.1, "last": -3},
                                    {"first": 4, "wide": 1e300, "last": 5}],
             "after": 6, "shorts": [-7, 8, 0x1234], "flag": True, "real": 2.5}
ODD_BIG_ENDIAN = bytes(4) + struct.pack(">BB6xdbB6xdbB3h?3xf", 1, 2, -0.1, -3, 4, 1e300, 5, 6,
                                        -7, 8, 0x1234, True, 2.5)

# As ROS 2 writes a definition: with comments, constants, defaults and a type of the same package
POSE = f"""# A pose [in free space], see [1].

uint8 FIXED = 1  # it does not move
builtin_interfaces/Time stamp
Quaternion orientation
byte flags
char letter
int64 count
{NESTED}builtin_interfaces/Time
# The seconds, valid over all int32 values.
int32 sec

# The nanoseconds, valid in the range [0, 1e9).
uint32 nanosec
{NESTED}test/Quaternion
float64 x 0
float64 w 1
"""
POSE_VALUE = {"stamp": {"sec": -1, "nanosec": 2}, "orientation": {"x": 0.5, "w": -0.5},
              "flags": 7, "letter": 65, "count": -2**40}

# One of our own schemas, with which another program has written
PADDED = "uint8 small\nuint8[3] emstar_padding_0\nuint32 large\n"
PADDED_VALUE = {"small": 1, "large": 0x01020304}

SMALL = CDR + b"\1\0"

# Each is a channel, its messages, and the fields, bytes or text of the device's records.
CHANNELS = {
    "odd": (dict(type="test/msg/Odd", text=ODD), [ODD_VALUE, ODD_BIG_ENDIAN], [ODD_VALUE] * 2),
    "pose": (dict(type="test/msg/Pose", text=POSE), [POSE_VALUE], [POSE_VALUE]),
    "padded": (dict(type="test/msg/Padded", text=PADDED),
               [PADDED_VALUE, bytes(4) + struct.pack(">B3xI", *PADDED_VALUE.values())],
               [PADDED_VALUE] * 2),
    "rounded": (dict(type="test/msg/Short", text="int16 data"), [SMALL, SMALL + bytes(2)],
                [{"data": 1}] * 2),
    "misfit": (dict(type="test/msg/Short", text="int16 data"), [SMALL, CDR], [SMALL, CDR]),
    "cdr2": (dict(type="test/msg/Short", text="int16 data"), [b"\0\7\0\0\1\0"], [b"\0\7\0\0\1\0"]),
    "string": (dict(type="std_msgs/msg/String", text="string data"), [{"data": "hi"}],
               [CDR + b"\3\0\0\0hi\0"]),
    "trigger": (dict(type="std_msgs/msg/Empty", text=""), [{}], [CDR + b"\0"]),
    "json": (dict(encoding="json"), [b'{"a":1}'], ['{"a":1}']),
    "proto": (dict(encoding="protobuf", type="test.Thing", text="?", language="protobuf"),
              [b"\x08\1", b"", b"\x08\2"], [b"\x08\1", b"", b"\x08\2"]),
}


def file(path, channels, messages, **options):
    """Describes a file for write(). A message is its channel's index, its time and its value."""
    return dict(path=path, channels=channels, **options, messages=[
        (index, time, value.hex() if isinstance(value, bytes) else value)
        for index, time, value in messages])


def mixed(path, **options):
    values = [(index, value) for index, (_, each, _) in enumerate(CHANNELS.values())
              for value in each]
    return file(path, [dict(topic=f"/{name}", **each[0]) for name, each in CHANNELS.items()],
                [(index, time, value) for time, (index, value) in enumerate(values)], **options)


def topics(path, names):
    """Each topic has a schema of its own, and one message, which is its index in JSON."""
    return file(path, [dict(topic=name, encoding="json", type=f"T{index:03}", text="{}",
                            language="jsonschema") for index, name in enumerate(names)],
                [(index, index, json.dumps(index).encode()) for index in range(len(names))])


def write(*files):
    foxglove("write", files)


def data_of(line):
    """Of a JSON line"""
    return line.get("fields") or (bytes.fromhex(line["hex"]) if "hex" in line else line["value"])


LONG = "n" * 255

# Topics, and the names of their devices
RENAMED = [
    ("/plain/name", "plain/name"), ("no_slash", "no_slash"), ("/é ü%41", "é ü%41"),
    ("/a//b/", "a/b"), ("/../x", "_./x"), ("/../../tmp/x", "_./_./tmp/x"), ("//etc/x", "etc/x"),
    ("/.devices", "_devices"), ("/new\nline\x1b", "new_line_"), ("/", "_"),
    ("/camera", "camera/data"), ("/camera/info", "camera/info"),
    ("/imu", "imu"), ("/imu", "imu_2"), ("/imu", "imu_3"),
    ("/gps", "gps/data_2"), ("/gps/data", "gps/data"),
    (f"/{LONG}", LONG), (f"/{LONG}n", f"{LONG[:-2]}_2"),
]
