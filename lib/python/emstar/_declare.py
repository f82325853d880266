# SPDX-License-Identifier: MIT
"""Turns a dataclass into .msg text, which the library then checks and lays out."""

import dataclasses
import enum
import json
import math
import types
import typing
from typing import Annotated, Any, ClassVar


@dataclasses.dataclass(frozen=True)
class _Basic:
    name: str


int8 = Annotated[int, _Basic("int8")]
int16 = Annotated[int, _Basic("int16")]
int32 = Annotated[int, _Basic("int32")]
int64 = Annotated[int, _Basic("int64")]
uint8 = Annotated[int, _Basic("uint8")]
uint16 = Annotated[int, _Basic("uint16")]
uint32 = Annotated[int, _Basic("uint32")]
uint64 = Annotated[int, _Basic("uint64")]
float32 = Annotated[float, _Basic("float32")]
float64 = Annotated[float, _Basic("float64")]

NUMBERS: dict[str, Any] = {
    "bool": bool, "int8": int8, "int16": int16, "int32": int32, "int64": int64, "uint8": uint8,
    "uint16": uint16, "uint32": uint32, "uint64": uint64, "float32": float32, "float64": float64,
}
_BUILT_IN = {bool: "bool", int: "int64", float: "float64", str: "char", bytes: "uint8"}


@dataclasses.dataclass(frozen=True)
class Field:
    """The details of a field, as in `speed: Annotated[float32, Field("m/s")]`.

    `length` is the number of elements of a list or a tuple, or the bytes of a str or bytes.
    """

    unit: str | None = None
    help: str | None = None
    length: int | None = None

    def __post_init__(self) -> None:
        if self.unit and not (self.unit.isprintable() and set(self.unit).isdisjoint("[],")):
            raise ValueError(f"{self.unit!r} cannot be a unit; use no comma or square bracket")


@dataclasses.dataclass
class Member:
    """A field of a dataclass, with its annotation taken apart."""

    name: str
    element: Any = None
    basic: str | None = None
    container: Any = None
    optional: bool = False
    details: Field = Field()

    def is_enum(self) -> bool:
        return isinstance(self.element, enum.EnumMeta) and issubclass(self.element, int)


def _add_note(member: Member, note: Any) -> None:
    if typing.get_origin(note) is Annotated:
        note = typing.get_args(note)[1]
    if isinstance(note, _Basic):
        member.basic = note.name
    for name, value in vars(note).items() if isinstance(note, Field) else ():
        if name != "help" and len({getattr(member.details, name), value} - {None}) > 1:
            raise TypeError(f"the field {member.name} is given more than one {name}")
        if value is not None:
            member.details = dataclasses.replace(member.details, **{name: value})


def _take_apart(member: Member, hint: Any) -> None:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    others = [argument for argument in arguments if argument not in (type(None), ...)]

    if origin is Annotated:
        for note in arguments[1:]:
            _add_note(member, note)
        _take_apart(member, arguments[0])
    elif origin in (typing.Union, types.UnionType) and len(others) == 1 and not member.container:
        member.optional = True
        _take_apart(member, others[0])
    elif origin in (list, tuple) and not member.container and len(set(others)) == 1:
        member.container = origin
        if origin is tuple and ... not in arguments:
            _add_note(member, Field(length=len(arguments)))
        _take_apart(member, others[0])
    else:
        member.element = hint


def _read_member(owner: type, name: str, hint: Any) -> Member:
    member = Member(name)
    _take_apart(member, hint)
    where = f"{owner.__name__}.{name}"
    is_text = member.element in (str, bytes)

    member.basic = member.basic or ("int32" if member.is_enum() else _BUILT_IN.get(member.element))
    is_known = member.basic or dataclasses.is_dataclass(member.element)
    if not is_known or (is_text and member.container):
        raise TypeError(f"{where} cannot be a field; use bool, int, float, a type such as "
                        "emstar.float32, an IntEnum, a dataclass, a list or tuple of those, str "
                        "or bytes")
    if (member.details.length is None) == bool(is_text or member.container):
        raise TypeError(f"{where}: a list, a tuple, str and bytes need a length, as in "
                        "Annotated[str, emstar.Field(length=16)], and no other type takes one")
    return member


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise TypeError(f"in the fields of {cls.__name__}, {error}; define it at the top level of "
                        "the module") from None


def members_of(cls: type) -> list[Member]:
    if not (isinstance(cls, type) and dataclasses.is_dataclass(cls)):
        raise TypeError(f"a type is a dataclass, str or bytes, and not {cls!r}")
    hints = _hints(cls)
    return [_read_member(cls, field.name, hints[field.name])
            for field in dataclasses.fields(cls) if field.init]


def _literal(value: Any) -> str:
    """Empty for what .msg text cannot hold as a default or a constant."""
    if isinstance(value, (bool, int)):
        return str(int(value))
    return repr(float(value)) if isinstance(value, float) and not math.isnan(value) else ""


def _constants(cls: type) -> list[str]:
    """Those of its ClassVars, and the members of its enums. Of one name, the first counts."""
    lines: dict[str, str] = {}
    for name, hint in _hints(cls).items():
        value = getattr(cls, name, None)
        if typing.get_origin(hint) is not ClassVar or not name.isupper():
            continue
        if isinstance(value, str):
            lines[name] = f"string {name}={json.dumps(value, ensure_ascii=False)}"
        elif _literal(value):
            basic = _read_member(cls, name, typing.get_args(hint)[0]).basic
            lines[name] = f"{basic} {name}={_literal(value)}"
    for member in filter(Member.is_enum, members_of(cls)):
        for name, value in member.element.__members__.items():
            lines.setdefault(name.upper(), f"{member.basic} {name}={int(value)}")
    return list(lines.values())


def _type_name(cls: type, nested: list[type]) -> str:
    if cls not in nested:
        nested.append(cls)
    namesakes = [other for other in nested if other.__name__ == cls.__name__]
    return f"emstar/{cls.__name__}{namesakes.index(cls) or ''}"


def _definition(cls: type, nested: list[type]) -> list[str]:
    defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    lines = _constants(cls)
    for member in members_of(cls):
        details = member.details
        length = "" if details.length is None else f"[{details.length}]"
        default = _literal(defaults[member.name]) if member.basic and not length else ""
        lines.append(f"{member.basic or _type_name(member.element, nested)}{length} {member.name} "
                     f"{default} # [{details.unit or ''}] {'(optional)' * member.optional} "
                     + " ".join((details.help or "").split()))
    return lines


def msg_text(cls: type) -> str:
    members_of(cls)
    nested: list[type] = []
    lines = _definition(cls, nested)
    # The list grows as it is read.
    for each in nested:
        lines += ["===", "MSG: " + _type_name(each, nested), *_definition(each, nested)]
    return "\n".join(lines)
