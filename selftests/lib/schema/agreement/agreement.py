# SPDX-License-Identifier: MIT
"""Compares what a reader finds with what the writer was generated to write."""

import contextlib
import subprocess
from pathlib import Path

from readers import BUILT
from rig import check
from structures import make_cases

SEED, COUNT = map(int, Path(BUILT, "settings").read_text().split())
CASES = make_cases(SEED, COUNT)


def is_same(member, wanted, found):
    if member.kind == "text":
        # A reader that shows the whole array must find zeros after the text.
        found = found.encode() if isinstance(found, str) else bytes(found).rstrip(b"\0")
    elif member.kind.startswith("float"):
        found = float(found)
    # Unlike ==, this tells -0.0 from 0.0 and True from 1, and finds NaN equal to NaN.
    return repr(wanted) == repr(found)


def compare(structure, wanted, found, path):
    check((path, sorted(wanted)), (path, sorted(found)))
    for member in structure.members:
        where, items = f"{path}.{member.name}", (wanted[member.name], found[member.name])
        pairs = zip(*items, strict=True) if member.is_array else [items]
        for index, (ours, theirs) in enumerate(pairs):
            place = f"{where}[{index}]" if member.is_array else where
            if member.nested:
                compare(member.nested, ours, theirs, place)
            elif not is_same(member, ours, theirs):
                raise AssertionError(f"SEED={SEED}: {place} is {theirs!r}, and not {ours!r}")


@contextlib.contextmanager
def writer(bits):
    with subprocess.Popen([f"{BUILT}/party{bits}", "serve"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as party:
        check(b"ready\n", party.stdout.readline())
        yield


def agree(bits, reader, *arguments):
    """Has a program of so many bits serve every case, and the reader read them."""
    with writer(bits):
        results = list(reader(CASES, *arguments))
    check(COUNT, len(results))
    for case, found in zip(CASES, results):
        wanted = [*case.values, case.values[-1]]
        places = [f"{case.stream}[{i}]" for i in range(len(case.values))] + [case.status]
        for ours, theirs, place in zip(wanted, found, places, strict=True):
            compare(case.structure, ours, theirs, place)
