#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Every reader finds the values that a C program wrote in random structures."""

import sys

sys.path += ["selftests/tools", "lib/python"]

import readers  # noqa: E402
import rig  # noqa: E402
from agreement import agree  # noqa: E402


def c_with_the_same_structure():
    agree(64, readers.in_c, 64, "same")


def c_with_its_fields_in_another_order():
    agree(64, readers.in_c, 64, "reordered")


def python_with_the_schema_of_the_device():
    agree(64, readers.in_python)


def python_with_a_dataclass():
    agree(64, readers.in_python, "same")


def python_with_its_fields_in_another_order():
    agree(64, readers.in_python, "reordered")


def numpy_with_the_schema_of_the_device():
    agree(64, readers.in_numpy)


def numpy_with_its_fields_in_another_order():
    agree(64, readers.in_numpy, "reordered")


def the_command():
    agree(64, readers.by_command)


def foxglove_with_our_text_and_bytes():
    agree(64, readers.by_foxglove)


def foxglove_with_a_recording():
    agree(64, readers.from_a_recording)


rig.main(
    c_with_the_same_structure,
    c_with_its_fields_in_another_order,
    python_with_the_schema_of_the_device,
    python_with_a_dataclass,
    python_with_its_fields_in_another_order,
    numpy_with_the_schema_of_the_device,
    numpy_with_its_fields_in_another_order,
    the_command,
    foxglove_with_our_text_and_bytes,
    foxglove_with_a_recording,
)
