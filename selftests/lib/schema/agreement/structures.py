# SPDX-License-Identifier: MIT
"""Random structures and their values, which are what every reader must find."""

import math
import random
import struct
from dataclasses import dataclass, field, replace

VALUES = 3
MOST_SCALARS = 150
DEEPEST = 4

INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]

# Each is a member's name in C, with the name that its field must get.
NAMES = [(name, name) for name in (
    "x y z speed stamp count data time string type size value header range id k9 from lambda "
    "wheel_speed a_b_c").split()]
NAMES += [("accelX", "accel_x"), ("GPSFix", "gps_fix"), ("spare_", "spare")]
UNITS = [None, None, "m/s^2", "rad", "%", "°C"]
HELP = [None, None, "plain words", "a = b # c", "from [0, 1]", 'say "when"', "it's 5 µs"]
LETTERS = "abcXYZ019 \"\\/#=,[]{}'%\n\t\x01\x7fé€😀"


@dataclass
class Enum:
    name: str
    packed: bool
    constants: dict[str, int]

    @property
    def kind(self):
        """The type that GCC and Clang choose."""
        sign = "" if min(self.constants.values()) < 0 else "u"
        return f"{sign}int{8 if self.packed else 32}"


@dataclass
class Member:
    c_name: str
    name: str
    kind: str  # a number or bool as .msg text names it, "text" or "nested"
    c_type: str = ""
    shape: tuple[int, ...] = ()
    enum: Enum | None = None
    nested: "Structure | None" = None
    unit: str | None = None
    help: str | None = None

    @property
    def count(self):
        return math.prod(self.shape)

    @property
    def is_array(self):
        return bool(self.shape) and self.kind != "text"

    @property
    def scalars(self):
        return self.count * (self.nested.scalars if self.nested else 1)


@dataclass
class Structure:
    name: str
    packed: bool
    members: list[Member] = field(default_factory=list)

    @property
    def scalars(self):
        return sum(member.scalars for member in self.members)

    def with_nested(self):
        """By name, each type after those that it contains."""
        found = {}
        for member in self.members:
            found |= member.nested.with_nested() if member.nested else {}
        return found | {self.name: self}


@dataclass
class Case:
    structure: Structure
    reordered: Structure
    values: list[dict]

    @property
    def status(self):
        return f"{self.structure.name}/status"

    @property
    def stream(self):
        return f"{self.structure.name}/stream"


class Maker:
    """Makes one case. It depends on no other, so a greater count only adds cases."""

    def __init__(self, seed, number):
        self.random = random.Random(f"{seed}/{number}")
        self.name = f"case{number}"
        self.parts = []
        self.names = 0

    def new_name(self, word):
        self.names += 1
        return f"{self.name}_{word}{self.names}"

    def enum(self):
        name, packed = self.new_name("enum"), self.random.random() < 0.3
        top = 127 if packed else 2**31 - 1
        numbers = self.random.choice([(0, 1, 2), (0, top), (-1, 0, 5), (-top - 1, top)])
        return Enum(name, packed, {f"{name.upper()}_V{i}": n for i, n in enumerate(numbers)})

    def part(self, depth):
        """Sometimes a type that the case already has, which its schema must define only once."""
        shallow = [part for part in self.parts if len(part.with_nested()) == 1]
        if shallow and self.random.random() < 0.25:
            return self.random.choice(shallow)
        self.parts.append(self.structure(self.new_name("part"), depth))
        return self.parts[-1]

    def member(self, names, depth):
        pick = self.random
        kinds = [*INTEGERS, "float32", "float64", "float64", "bool", "char", "enum", "text", "text"]
        kind = pick.choice(kinds + ["nested"] * (5 if depth < DEEPEST else 0))
        shape = pick.choice([(), (), (), (), (1,), (pick.randint(2, 7),), (2, pick.randint(1, 3))])
        member = Member(*names, kind, f"{kind}_t", shape, help=pick.choice(HELP))
        if kind == "nested":
            member.nested, member.shape = self.part(depth + 1), shape[:1]
        elif kind == "enum":
            member.enum = self.enum()
            member.kind, member.c_type = member.enum.kind, f"enum {member.enum.name}"
        elif kind == "text":
            member.c_type, member.shape = "char", (pick.randint(1, 17),)
        elif kind == "char":
            member.kind, member.c_type, member.shape = "uint8", "char", ()
        else:
            member.c_type = {"float32": "float", "float64": "double", "bool": "bool"}.get(
                kind, member.c_type)
            member.unit = pick.choice(UNITS)
        return member

    def structure(self, name, depth):
        made = Structure(name, packed=self.random.random() < 0.15)
        for names in self.random.sample(NAMES, self.random.randint(1, 12 if depth == 1 else 5)):
            member = self.member(names, depth)
            if not made.members or made.scalars + member.scalars <= MOST_SCALARS:
                made.members.append(member)
        return made

    def reorder(self, structure, done):
        if structure.name not in done:
            members = [replace(member, nested=member.nested and self.reorder(member.nested, done))
                       for member in structure.members]
            self.random.shuffle(members)
            done[structure.name] = Structure(f"{structure.name}_reordered",
                                             self.random.random() < 0.15, members)
        return done[structure.name]

    def integer(self, kind):
        bits = int(kind.partition("int")[2])
        low = 0 if kind.startswith("u") else -2**(bits - 1)
        high = low + 2**bits - 1
        beyond_doubles = min(2**53 + 1, high)
        return self.random.choice([low, high, low + 1, high - 1, 0, max(low, -1), beyond_doubles,
                                   *(self.random.randint(low, high) for _ in range(5))])

    def real(self, kind):
        letter, size, fraction = ("f", 4, 23) if kind == "float32" else ("d", 8, 52)
        sign = 1 << 8 * size - 1
        normal = 1 << fraction
        infinity = sign - normal
        edges = [0, 1, normal - 1, normal, infinity - 1, infinity, infinity + normal // 2]
        bits = self.random.choice(edges + [self.random.randrange(infinity) for _ in range(5)])
        data = (bits | self.random.choice([0, sign])).to_bytes(size, "little")
        if self.random.random() < 0.2:
            data = struct.pack("<" + letter, self.random.choice([0.1, -1, 2.5, 1e10, 2**24, 1e22]))
        return struct.unpack("<" + letter, data)[0]

    def text(self, room):
        """It may be empty, or fill its array and have no NUL."""
        length = self.random.choice([0, room, self.random.randint(0, room)])
        letters = "".join(self.random.choices(LETTERS, k=length))
        data = letters.encode()[:length].decode(errors="ignore").encode()
        return data.ljust(length, b".")

    def element(self, member):
        if member.nested:
            return self.value(member.nested)
        if member.enum:
            return self.random.choice(list(member.enum.constants.values()))
        if member.kind == "text":
            return self.text(member.count)
        if member.kind == "bool":
            return self.random.random() < 0.5
        return self.integer(member.kind) if member.kind in INTEGERS else self.real(member.kind)

    def value(self, structure):
        return {member.name: [self.element(member) for _ in range(member.count)]
                if member.is_array else self.element(member) for member in structure.members}

    def case(self):
        structure = self.structure(self.name, 1)
        return Case(structure, self.reorder(structure, {}),
                    [self.value(structure) for _ in range(VALUES)])


def make_cases(seed, count):
    return [Maker(seed, number).case() for number in range(count)]
