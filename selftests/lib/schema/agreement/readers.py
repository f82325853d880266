# SPDX-License-Identifier: MIT
"""The readers. Each gives, for every case, the stream's records and then the status's value."""

import ast
import dataclasses
import json
import keyword
import os
import struct
import subprocess
import sys
import tempfile
from typing import Annotated

import emstar
from rig import PATIENCE, check, output
from structures import VALUES

sys.path.append("selftests/tools/record")
import mcap_files

BUILT = "build/selftests/lib/schema/agreement"


def in_c(cases, bits, view):
    return map(ast.literal_eval, output(f"{BUILT}/party{bits}", view).decode().splitlines())


def python_name(name):
    return name + "_" * keyword.iskeyword(name)


def annotation(member):
    if member.nested:
        hint = dataclass_of(member.nested)
    else:
        hint = {"text": str, "bool": bool}.get(member.kind) or getattr(emstar, member.kind)
    details = emstar.Field(member.unit, member.help, member.count if member.shape else None)
    return Annotated[list[hint] if member.is_array else hint, details]


_dataclasses = {}


def dataclass_of(structure):
    if structure.name not in _dataclasses:
        fields = [(python_name(member.name), annotation(member)) for member in structure.members]
        _dataclasses[structure.name] = dataclasses.make_dataclass(structure.name, fields)
    return _dataclasses[structure.name]


def type_of(case, view):
    """With no view, the reader takes the device's own schema."""
    return view and dataclass_of(case.structure if view == "same" else case.reordered)


def from_object(value):
    if dataclasses.is_dataclass(value):
        return {name.rstrip("_"): from_object(item) for name, item in vars(value).items()}
    return list(map(from_object, value)) if isinstance(value, list) else value


def in_python(cases, view=None):
    for case in cases:
        cls = type_of(case, view)
        with emstar.follow(case.stream, cls, last="all", timeout=PATIENCE) as follower:
            records = [next(follower) for _ in range(VALUES)]
        yield from_object([*records, emstar.get(case.status, cls)])


def from_numpy(value):
    if value.ndim:
        return list(map(from_numpy, value))
    if value.dtype.names:
        return {name.rstrip("_"): from_numpy(value[name]) for name in value.dtype.names}
    return value.item()


def in_numpy(cases, view=None):
    """Only a stream has batches, so the last record also stands for the status."""
    for case in cases:
        with emstar.follow(case.stream, type_of(case, view), last="all", timeout=PATIENCE) as each:
            records = from_numpy(next(each.batches()))
        yield [*records, records[-1]]


def command(*arguments):
    return [json.loads(line) for line in output("emstar", *arguments).splitlines()]


def got_by_command(cases, key, *options):
    records = command("get", "--json", "--last", "all", *(case.stream for case in cases))
    values = command("get", "--json", *options, *(case.status for case in cases))
    found = {}
    for line in records + values:
        found.setdefault(line["name"], []).append(line[key])
    return [found[case.stream] + found[case.status] for case in cases]


def round_reals(structure, value):
    """The command prints the fewest digits that give the same float32."""
    for member in structure.members:
        items = value[member.name] if member.is_array else [value[member.name]]
        if member.kind == "float32":
            items = [struct.unpack("f", struct.pack("f", float(item)))[0] for item in items]
        elif member.nested:
            items = [round_reals(member.nested, item) for item in items]
        value[member.name] = items if member.is_array else items[0]
    return value


def by_command(cases):
    for case, values in zip(cases, got_by_command(cases, "fields")):
        yield [round_reals(case.structure, value) for value in values]


def by_foxglove(cases):
    texts = {line["name"]: line["schema"]["msg"] for line in command(
        "describe", "--json", *(name for case in cases for name in (case.stream, case.status)))}
    lines = []
    for case, values in zip(cases, got_by_command(cases, "hex", "--binary")):
        check(texts[case.stream], texts[case.status])
        lines.append(json.dumps({"name": case.stream, "msg": texts[case.stream], "values": values}))
    node = subprocess.run(["node", os.path.join(os.path.dirname(__file__), "foxglove.js")],
                          input="\n".join(lines), capture_output=True, text=True, timeout=PATIENCE,
                          env=os.environ | {"NODE_PATH": "build/npm/node_modules"})
    if node.returncode:
        raise AssertionError(node.stderr)
    return [json.loads(line, object_hook=mcap_files.without_padding)
            for line in node.stdout.splitlines()]


def from_a_recording(cases):
    with tempfile.TemporaryDirectory() as directory:
        file = f"{directory}/cases.mcap"
        output("emstar", "record", "--quiet", "--before", "1h", "--timeout", "0", "-o", file)
        [messages] = mcap_files.read(file)
    for case in cases:
        yield [message["fields"] for name in (case.stream, case.status) for message in messages
               if message["topic"] == f"/{name}"]
