#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Recordings are a stored format, so every later release must open those in stored/.

They were made by the release that introduced their version of the format, with guest/sample.py.
Never regenerate or edit them. For a new version, add new files. The lines beside them are what that
release printed. A later release may add members to a line, but may not change or drop any.
"""

import json
from pathlib import Path

from mcap_files import STORED, lines, replay
from rig import check, run_cases


def check_output(name):
    check("", replay("--print", f"{STORED}/{name}.mcap").stderr)
    for suffix, arguments in [("print", ["--print"]), ("binary", ["--print", "--binary"]),
                              ("list", ["--list", "--json"])]:
        wanted = Path(STORED, f"{name}.{suffix}.jsonl").read_text().splitlines()
        found = lines(*arguments, f"{STORED}/{name}.mcap")
        for old, new in zip(map(json.loads, wanted), found, strict=True):
            check(old, {key: new.get(key) for key in old})


def a_file_of_format_1():
    check_output("format-1")


def a_ring_of_format_1():
    check_output("ring-1")


run_cases(a_file_of_format_1, a_ring_of_format_1)
