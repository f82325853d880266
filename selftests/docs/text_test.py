#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each block of the manual has a check, and what the manual names or links to exists."""

import functools
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

sys.dont_write_bytecode = True
import manual
from manual import HERE, PAGES

NAME = r"\b(?:emstar_[a-z]|EMSTAR_[A-Z])\w*"
STRING = r'"(?:\\.|[^"\\\n])*"'
SECTIONS = [section for page in PAGES for section in manual.sections(page)]


def refuse(faults):
    faults = list(faults)
    assert not faults, "\n" + "\n".join(faults)


def each_block_has_a_check():
    refuse(
        f"{block}: nothing checks this block; see 'The manual's examples' in docs/testing.md"
        for section in SECTIONS
        for block in section.blocks
        if not section.check_of(block)
    )


def each_exemption_has_a_block_and_a_reason():
    blocks = [block for section in SECTIONS for block in section.blocks]
    refuse(
        f"{HERE}/unchecked: {entry}"
        for entry in manual.unchecked()
        if len(entry) != 3 or not any(manual.exempts(entry, block) for block in blocks)
    )


def each_context_has_a_block():
    known = {(section.page.name, section.heading) for section in SECTIONS}
    refuse(
        f"{path}: the page has no block under '{heading}'"
        for path in (HERE / "context").iterdir()
        for heading in manual.blocks_by_heading(path)
        if (path.name, heading) not in known
    )


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them."""
    found = []
    for opening, inline in zip(tokens(page), tokens(page)[1:]):
        if opening.type == "heading_open":
            title = "".join(child.content for child in inline.children)
            found.append(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return found + [f"{name}-{n}" for name in found for n in range(1, found.count(name))]


def links(page):
    for token in tokens(page):
        for child in token.children or []:
            if link := child.attrGet("href") or child.attrGet("src"):
                yield link


def resolves(page, link):
    url = urlsplit(link)
    target = page.parent / unquote(url.path) if url.path else page
    return url.scheme or target.exists() and (not url.fragment or url.fragment in anchors(target))


def links_resolve():
    refuse(f"{page}: {link}" for page in PAGES for link in links(page) if not resolves(page, link))


def code(*patterns):
    """Without its comments, where an old name could linger."""
    text = "".join(path.read_text() for pattern in patterns for path in Path().glob(pattern))
    string_or_comment = rf"({STRING})|/\*.*?\*/|//[^\n]*"
    return re.sub(string_or_comment, lambda match: match[1] or " ", text, flags=re.S)


def mentions(pattern):
    for page in PAGES:
        for number, line in enumerate(page.read_text().splitlines(), 1):
            for word in re.findall(pattern, line):
                yield page, number, word


def names_exist():
    inside = code("kmod/*.[ch]", "lib/**/*.[ch]", "tools/**/*.[ch]")
    public = code("lib/include/emstar/*.h", "kmod/include/uapi/linux/*.h", "kmod/trace.h")
    # Environment variables are strings.
    public = set(re.findall(NAME, public + " ".join(re.findall(STRING, inside))))
    inside = public | set(re.findall(NAME, inside))

    def exists(page, name):
        known = inside if page.name == "architecture.md" else public
        return name in known or name.endswith("_") and any(each.startswith(name) for each in known)

    refuse(
        f"{page}:{line}: {name}" for page, line, name in mentions(NAME) if not exists(page, name)
    )


def paths_exist():
    paths = mentions(r"(?<![\w/.$-])(?:kmod|lib|mk|selftests|tools)/[\w./*-]*[\w/*]")
    # Under a kernel's own folder.
    foreign = ["lib/modules"]
    refuse(
        f"{page}:{line}: {path}"
        for page, line, path in paths
        if not any(Path().glob(path.rstrip("/"))) and path not in foreign
    )


manual.main(
    [
        each_block_has_a_check,
        each_exemption_has_a_block_and_a_reason,
        each_context_has_a_block,
        links_resolve,
        names_exist,
        paths_exist,
    ]
)
