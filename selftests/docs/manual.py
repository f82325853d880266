# SPDX-License-Identifier: MIT
"""The manual's code blocks, each with what context/ has for it, and the check that covers it."""

import dataclasses
import functools
import os
import re
import sys
from pathlib import Path

from markdown_it import MarkdownIt

HERE = Path("selftests/docs")
PAGES = [Path("README.md"), Path("CHANGELOG.md"), *sorted(Path("docs").glob("*.md"))]
OPTIONAL = {"glib.md": "GLIB", "mqtt.md": "MQTT", "bridge.md": "MQTT"}

sys.path.append("selftests/tools")
from rig import run_cases


@dataclasses.dataclass
class Block:
    path: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.path}:{self.line}"

    def parts(self):
        """What lies between its lines of `...`."""
        parts, line = [], self.line
        for text in re.split(r"(?m)^\.\.\.\n", self.text):
            parts.append(Block(self.path, line, self.language, text))
            line += text.count("\n") + 1
        return parts

    def is_program(self):
        return self.language in ("c", "cpp") and "int main(" in self.text


@dataclasses.dataclass
class Section:
    """The blocks under one heading, and those under the same heading in context/."""

    page: Path
    heading: str
    blocks: list
    context: list

    def __str__(self):
        return f"{self.page}, {self.heading}"

    def given(self, *languages):
        return [block for block in self.context if block.language in languages]

    def around(self, *languages):
        """The context that goes before the page's blocks, and that which goes after them."""
        parts = [block.parts() for block in self.given(*languages)]
        return [each[0] for each in parts], [part for each in parts for part in each[1:]]

    def check_of(self, block):
        if any(exempts(entry, block) for entry in unchecked()):
            return "unchecked"
        if self.given("quotation"):
            return "quotation"
        if block.language in ("c", "cpp"):
            return "excerpt" if self.given("excerpt") else "compiler"
        if block.language == "ini":
            return "system file"
        if self.given("sh host"):
            return "host"
        if block.language in ("console", "python", "pycon"):
            return "vm"
        if block.language == "sh":
            return "vm" if self.around("sh")[1] else None
        if any(each.is_program() for each in self.blocks + self.context):
            return "program"
        return "vm" if self.given("sh") else None

    def checked_by(self, check):
        return [block for block in self.blocks if self.check_of(block) == check]


def blocks_by_heading(path):
    # Emulated, it takes seconds to parse the prose.
    tokens = MarkdownIt().disable("inline").parse(path.read_text())
    found, heading = {}, ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type in ("fence", "code_block"):
            line = token.map[0] + 1 + (token.type == "fence")
            found.setdefault(heading, []).append(Block(path, line, token.info, token.content))
    return found


@functools.cache
def sections(page):
    path = HERE / "context" / page.name
    context = blocks_by_heading(path) if path.exists() else {}
    return [
        Section(page, heading, blocks, context.get(heading, []))
        for heading, blocks in blocks_by_heading(page).items()
    ]


def built_pages():
    """All but those about a library that the build leaves out."""
    return [page for page in PAGES if os.environ.get(OPTIONAL.get(page.name, "")) != "0"]


@functools.cache
def unchecked():
    lines = (HERE / "unchecked").read_text().splitlines()
    return [re.split(r"\t+", line) for line in lines if line and not line.startswith("#")]


def exempts(entry, block):
    return block.path.name == entry[0] and block.text.lstrip().startswith(entry[1])


def case(name, function, *arguments):
    bound = functools.partial(function, *arguments)
    bound.__name__ = str(name)
    return bound


def main(cases):
    """Runs them, or those whose names have one of the program's arguments."""
    words = sys.argv[1:] or [""]
    run_cases(*[each for each in cases if any(word in each.__name__ for word in words)])
