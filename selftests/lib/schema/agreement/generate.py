#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""usage: generate.py SEED COUNT

Prints the C source of so many random cases, which is linked with party.c.
"""

import itertools
import math
import sys

from structures import VALUES, make_cases


def string(data):
    return '"' + "".join(chr(byte) if chr(byte) in "abcdefghijklmnopqrstuvwxyz " else
                         f"\\{byte:03o}" for byte in data) + '"'


def optional_string(text):
    return string(text.encode()) if text else "NULL"


def number(value):
    if isinstance(value, int):
        # The least int64_t has no literal.
        return f"({value + 1}LL - 1)" if value < 0 else f"{value:d}ULL"
    if math.isfinite(value):
        return value.hex()
    return "-" * (math.copysign(1, value) < 0) + ("NAN" if math.isnan(value) else "INFINITY")


def packed(thing):
    return " __attribute__((packed))" * thing.packed


def elements(member):
    """The expression for each element, after the structure's own."""
    indices = itertools.product(*map(range, member.shape if member.is_array else ()))
    return [member.c_name + "".join(f"[{i}]" for i in index) for index in indices]


def declare_enums(structure):
    for enum in (member.enum for member in structure.members if member.enum):
        constants = ", ".join(f"{name} = {value}" for name, value in enum.constants.items())
        yield f"enum {enum.name} {{ {constants} }}{packed(enum)};"


def declare(structure):
    yield f"struct {structure.name} {{"
    for member in structure.members:
        c_type = f"struct {member.nested.name}" if member.nested else member.c_type
        yield f"\t{c_type} {member.c_name}{''.join(f'[{n}]' for n in member.shape)};"
    yield f"}}{packed(structure)};"
    entries = ",\n\t".join(entry for member in structure.members for entry in describe(member))
    yield f"EMSTAR_SCHEMA({structure.name}_schema, struct {structure.name},\n\t{entries});"


def describe(member):
    note = optional_string(member.help)
    if member.nested:
        yield f"EMSTAR_NESTED({member.c_name}, {member.nested.name}_schema, {note})"
    else:
        yield f"EMSTAR_FIELD({member.c_name}, {optional_string(member.unit)}, {note})"
    for name in member.enum.constants if member.enum else ():
        yield f"EMSTAR_CONSTANT({name}, {name}, {note})"


def print_element(member, place):
    if member.nested:
        # The member of a packed structure may not be aligned, and a copy is.
        return f"{{ __auto_type copy = {place}; print_{member.nested.name}(&copy); }}"
    if member.kind == "text":
        return f"print_text({place}, sizeof({place}));"
    if member.c_type == "char":
        return f"print_uint((unsigned char){place});"
    return f"print_{member.kind.rstrip('0123456789')}({place});"


def define_printer(structure):
    yield f"static void print_{structure.name}(const void *data)\n{{"
    yield f'\tconst struct {structure.name} *v = data;\n\n\tprintf("{{");'
    for member in structure.members:
        yield f'\tprintf("\'{member.name}\':{"[" * member.is_array}");'
        for element in elements(member):
            yield "\t" + print_element(member, "v->" + element)
        if member.is_array:
            yield '\tprintf("],");'
    yield '\tprintf("},");\n}'


def assign(structure, value, prefix):
    for member in structure.members:
        items = value[member.name] if member.is_array else [value[member.name]]
        for element, item in zip(elements(member), items, strict=True):
            if member.nested:
                yield from assign(member.nested, item, f"{prefix}{element}.")
            elif member.kind == "text":
                length = min(len(item) + 1, member.count)
                yield f"\tmemcpy({prefix}{element}, {string(item)}, {length});"
            else:
                yield f"\t{prefix}{element} = ({member.c_type}){number(item)};"


def define_case(case):
    name = case.structure.name
    for structure in case.structure.with_nested().values():
        yield from declare_enums(structure)
    for structure in (case.structure.with_nested() | case.reordered.with_nested()).values():
        yield from declare(structure)
        yield from define_printer(structure)
    yield f"static void fill_{name}(void *data)\n{{\n\tstruct {name} *v = data;\n"
    for index, value in enumerate(case.values):
        yield from assign(case.structure, value, f"v[{index}].")
    yield "}"


def source(cases):
    yield '#include <math.h>\n#include <stdio.h>\n#include <string.h>\n\n#include "party.h"\n'
    for case in cases:
        yield from define_case(case)
    yield f"const size_t nr_values = {VALUES};\nconst struct random_case cases[] = {{"
    for case in cases:
        names = case.structure.name, case.reordered.name
        views = ", ".join(f"{{ &{name}_schema, print_{name} }}" for name in names)
        yield f'\t{{ "{case.status}", "{case.stream}", fill_{names[0]}, {views} }},'
    yield "\t{},\n};"


if __name__ == "__main__":
    print("\n".join(source(make_cases(*map(int, sys.argv[1:])))))
