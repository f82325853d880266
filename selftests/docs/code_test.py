#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The manual's C compiles, its programs run, and its system files are sound."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import manual
import session
from output import difference, is_among

COMPILERS = {
    "c": [*os.environ.get("CC", "cc").split(), "-xc", "-std=gnu11"],
    "cpp": [*os.environ.get("CXX", "c++").split(), "-xc++", "-std=c++20"],
}
# A handler that is not used has not had its type checked, so that warning stays.
FLAGS = """-Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers
    -Wno-unused-variable -Wno-unused-but-set-variable
    -I. -Ilib/include -Ikmod/include/uapi""".split()
LIBRARY = ["-Lbuild/lib", f"-Wl,-rpath,{os.getcwd()}/build/lib", "-lemstar", "-lm"]
DEFINITION = re.compile(r"(?m)^(#|static |typedef |struct \w+ \{|\w+ \**\w+\(.*[^;\n]$)")
FIRST = "#ifdef FIRST_STATEMENT\nFIRST_STATEMENT;\n#endif\n"


def run(*command, text=""):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, input=text, text=True, timeout=session.PATIENCE, **pipes)
    assert done.returncode == 0, f"{command[0]} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout


def placed(parts):
    """So that the compiler's messages name the page."""
    text = "".join(f'#line {part.line} "{part.path}"\n{part.text}' for part in parts)
    return re.sub(r"(?m)^\t+\.\.\.$", "{}", text)


def source(section, blocks):
    before, after = section.around("c", "cpp")
    whole = any(block.is_program() for block in blocks)
    text = ("" if whole else f'#include "{manual.HERE}/prelude.h"\n') + placed(before)
    for block in blocks:
        definitions = [part for part in block.parts() if DEFINITION.search(part.text)]
        statements = [part for part in block.parts() if part not in definitions]
        text += placed(definitions)
        if statements:
            text += f"int line_{block.line}(void)\n{{\n{FIRST}{placed(statements)}return 0;\n}}\n"
    return text + placed(after)


def compiles(section):
    blocks = section.checked_by("compiler")
    compiler = [*COMPILERS[blocks[0].language], *FLAGS]
    if section.page.name == "glib.md":
        compiler += run("pkg-config", "--cflags", "gio-2.0").split()
    if not any(block.is_program() for block in blocks + section.context):
        run(*compiler, "-fsyntax-only", "-", text=source(section, blocks))
        return

    with tempfile.TemporaryDirectory() as folder:
        run(*compiler, "-O2", "-", *LIBRARY, "-o", f"{folder}/a", text=source(section, blocks))
        real = run(f"{folder}/a")
    for block in section.checked_by("program") + section.given("output"):
        assert is_among(block.text, real, section), difference(block, block.text, real)


def is_run(example):
    sections = [section for page in manual.PAGES for section in manual.sections(page)]
    texts = [block.text for section in sections for block in section.checked_by("vm")]
    texts += [path.read_text() for path in Path("selftests").rglob("*_test.sh")]
    command = rf"(?m)(^\$ |& |spawn |examples/){example.stem}\s"
    return any(re.search(command, text) for text in texts)


def is_an_excerpt(section):
    """Definitions are quoted whole. Statements keep their order, but may lose their checks."""
    example = Path(section.given("excerpt")[0].text.strip())
    whole = "".join(example.read_text().split())
    folder = example.parent.parent
    assert folder == Path("tools/examples") and is_run(example), f"no test runs {example}"
    for block in section.checked_by("excerpt"):
        position = 0
        for part in block.parts():
            border = r"\n\n(?=\S)" if DEFINITION.search(part.text) else r";\n"
            for piece in re.split(border, part.text):
                position = whole.find("".join(piece.split()), position)
                assert position >= 0, f"{block} has what {example} has not:\n{piece}"


def is_a_quotation(section):
    """Word for word, from a file that a test runs."""
    file = Path(section.given("quotation")[0].text.strip())
    for block in section.checked_by("quotation"):
        assert block.text in file.read_text(), f"{block} is not a part of {file}"


def passes_the_check(section):
    for block in section.checked_by("system file"):
        with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
            file.write("\n" * (block.line - 1) + block.text)
            file.flush()
            assert run("build/bin/emstar", "run", "--check", file.name), f"{block} starts nothing"


CHECKS = {
    "compiler": compiles,
    "excerpt": is_an_excerpt,
    "quotation": is_a_quotation,
    "system file": passes_the_check,
}

manual.main(
    [
        manual.case(f"{section}: {check}", function, section)
        for page in manual.built_pages()
        for section in manual.sections(page)
        for check, function in CHECKS.items()
        if section.checked_by(check)
    ]
    + session.cases("host")
)
