#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Programs for i386, where 64-bit numbers are aligned to 4 bytes, agree with the others."""

import sys

sys.path += ["selftests/tools", "lib/python"]

import readers  # noqa: E402
import rig  # noqa: E402
from agreement import agree  # noqa: E402


def c_of_64_bits_reads_a_writer_of_32():
    agree(32, readers.in_c, 64, "same")
    agree(32, readers.in_c, 64, "reordered")


def c_of_32_bits_reads_a_writer_of_64():
    agree(64, readers.in_c, 32, "same")
    agree(64, readers.in_c, 32, "reordered")


def c_of_32_bits_reads_a_writer_of_32():
    agree(32, readers.in_c, 32, "same")


def python_reads_a_writer_of_32():
    agree(32, readers.in_python)


def the_command_reads_a_writer_of_32():
    agree(32, readers.by_command)


def foxglove_reads_a_writer_of_32():
    agree(32, readers.by_foxglove)


rig.main(
    c_of_64_bits_reads_a_writer_of_32,
    c_of_32_bits_reads_a_writer_of_64,
    c_of_32_bits_reads_a_writer_of_32,
    python_reads_a_writer_of_32,
    the_command_reads_a_writer_of_32,
    foxglove_reads_a_writer_of_32,
)
