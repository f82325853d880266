#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The package agrees with the headers, and declares types. None of this needs the module."""

import ctypes
import enum
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Optional

sys.dont_write_bytecode = True
sys.path.append("selftests/lib/python")
from helpers import raises
from rig import check, run_cases

import emstar
from emstar import Field, _codec, _library, _structs


def compiles(lines):
    source = "#include <emstar/emstar.h>\n" + "\n".join(lines)
    subprocess.run([os.environ.get("CC", "cc"), "-fsyntax-only", "-Ilib/include", "-xc", "-"],
                   input=source.encode(), check=True)


def its_structures_have_the_layouts_of_the_headers():
    lines = []
    for name, cls in vars(_structs).items():
        if name.islower() and isinstance(cls, type) and issubclass(cls, ctypes.Structure):
            tag = f"struct emstar_{name}"
            lines.append(f'_Static_assert(sizeof({tag}) == {ctypes.sizeof(cls)}, "{name}");')
            for member, _ in cls._fields_:
                place = getattr(cls, member)
                lines.append(f"_Static_assert(offsetof({tag}, {member}) == {place.offset} && "
                             f'sizeof((({tag} *)0)->{member}) == {place.size}, "{name}.{member}");')
    assert len(lines) > 200
    compiles(lines)


def its_constants_are_those_of_the_headers():
    lines = [f'_Static_assert(EMSTAR_{name} == {value}ULL, "{name}");'
             for name, value in vars(_structs).items() if name.isupper() and isinstance(value, int)]
    assert len(lines) > 40
    compiles(lines)


def its_functions_have_as_many_arguments_as_in_the_headers():
    headers = "".join(path.read_text() for path in Path("lib/include/emstar").glob("*.h"))
    for name, (_, *arguments) in _library._PROTOTYPES.items():
        declared = re.search(rf"EMSTAR_EXPORT[^;(]*\bemstar_{name}\(([^)]*)\)", headers)[1]
        given = [each for each in declared.split(",") if each.strip() not in ("void", "...")]
        check((name, len(given)), (name, len(arguments)))


@dataclass
class Point:
    x: emstar.float32
    y: emstar.int8


@dataclass(frozen=True, kw_only=True)
class Everything:
    FAST: ClassVar[emstar.uint8] = 2
    ok: bool
    bigCount: emstar.uint64
    points: Annotated[list[Point], Field(length=2)]
    gains: tuple[float, float]
    name: Annotated[str, Field(help="see [this]", length=4)]
    raw: Annotated[bytes, Field(length=3)]
    heat: Optional[Annotated[emstar.float32, Field("degC")]] = None


EVERYTHING = Everything(ok=True, bigCount=2**64 - 1, points=[Point(0.5, -128), Point(-0.0, 127)],
                        gains=(0.1, float("inf")), name="é\udcff", raw=b"\0\1\xff", heat=1.5)


def a_dataclass_is_laid_out_as_in_c_and_reads_back():
    own = _codec.type_of(Everything)
    check([("ok", 0), ("big_count", 8), ("points", 16), ("gains", 32), ("name", 48), ("raw", 52),
           ("heat", 56)], [(field.name, field.offset) for field in own.layout.fields])
    check((("FAST", "2"),), own.layout.constants)
    check(EVERYTHING, own.decoder()(own.encode(EVERYTHING, "it")))
    check(None, own.decoder(lambda path: False)(bytes(64)).heat)


def a_value_that_does_not_fit_is_refused_by_name():
    own = _codec.type_of(Everything)
    for change, cause in [({"bigCount": -1}, "big_count: '-1' does not fit"),
                          ({"name": "hello"}, "name: the text has 5 bytes"),
                          ({"name": "a\0"}, "name: text cannot have a NUL"),
                          ({"points": [Point(1, 1)]}, "points: it has 2 elements"),
                          ({"points": [Point(1e39, 1)] * 2}, "points[0].x: '1e+39' does not fit"),
                          ({"points": [Point(1, 1.5)] * 2}, "points[0].y: '1.5' is not an integer"),
                          ({"heat": None}, "heat: it is null")]:
        with raises(emstar.SchemaError, cause):
            own.encode(Everything(**{**vars(EVERYTHING), **change}), "it")


class Mode(enum.IntEnum):
    SLOW = 0
    FAST = 1


Metres = Annotated[float, Field("m")]


@dataclass
class Combined:
    FRAME: ClassVar[str] = "map"
    east: Annotated[Metres, Field(help="east")]
    pair: tuple[Metres, Metres]
    mode: Annotated[Mode, emstar.uint8]


def annotations_combine_and_enums_are_constants():
    own = _codec.type_of(Combined)
    check([("float64", "m", 0), ("float64", "m", 2), ("uint8", None, 0)],
          [(field.type, field.unit, field.count) for field in own.layout.fields])
    check((("FRAME", '"map"'), ("SLOW", "0"), ("FAST", "1")), own.layout.constants)
    for mode in (Mode.FAST, 7):
        assert own.decoder()(own.encode(Combined(1, (2, 3), mode), "it")).mode is mode
    with raises(TypeError, "takes Combined"):
        own.encode(Point(1, 2), "it")
    with raises(TypeError, "more than one unit"):
        _codec.type_of(make_dataclass("Bad", [("x", Annotated[Metres, Field("ft")])]))


@dataclass
class Loop:
    inner: "Loop"


def a_wrong_declaration_names_the_field():
    for hint, cause in [(str, "need a length"), (list[int], "need a length"),
                        (Annotated[int, Field(length=2)], "no other type takes one"),
                        (dict[str, int], "cannot be a field"), (int | str, "cannot be a field"),
                        (tuple[int, float], "cannot be a field"),
                        (Annotated[list[str], Field(length=2)], "cannot be a field")]:
        with raises(TypeError, "Bad.x", cause):
            _codec.type_of(make_dataclass("Bad", [("x", hint)]))
    with raises(TypeError, "contains itself"):
        _codec.type_of(Loop)
    with raises(TypeError, "a_b is used twice"):
        _codec.type_of(make_dataclass("Bad", [("aB", int), ("a_b", int)]))


def with_no_mount_the_error_gives_the_cure():
    with tempfile.TemporaryDirectory() as root:
        os.environ["EMSTAR_ROOT"] = root
        for use in (emstar.get, emstar.watch, emstar.call, lambda name: emstar.Status(name, 1)):
            with raises(emstar.Error, "gps/fix", "emstar sim"):
                use("gps/fix")


run_cases(its_structures_have_the_layouts_of_the_headers, its_constants_are_those_of_the_headers,
          its_functions_have_as_many_arguments_as_in_the_headers,
          a_dataclass_is_laid_out_as_in_c_and_reads_back,
          annotations_combine_and_enums_are_constants,
          a_value_that_does_not_fit_is_refused_by_name, a_wrong_declaration_names_the_field,
          with_no_mount_the_error_gives_the_cure)
