# SPDX-License-Identifier: MIT
"""Compares the output that a page shows with the real one."""

import re

# Pids and ages. Where the page has a match of one of these, any other match will do.
VARYING = [r"\[\d+\]", r"pid \d+", r"\b\d+(?:\.\d+)?[mun]?s\b"]


def pattern(shown, section):
    blocks = section.given("varies")
    varying = VARYING + [line for block in blocks for line in block.text.splitlines()]
    rules = [(r"\s*\.\.\.\s*", r"(?s:.*)"), *((each, each) for each in varying), (r"\s+", r"\s+")]

    def translate(match):
        if not match.lastgroup:
            return re.escape(match[0])
        return f"(?:{rules[int(match.lastgroup[1:])][1]})"

    finder = "|".join(f"(?P<r{index}>{rule[0]})" for index, rule in enumerate(rules))
    return re.sub(finder + "|.", translate, shown.strip())


def is_all_of(shown, real, section):
    return re.fullmatch(pattern(shown, section), real.strip())


def is_among(shown, real, section):
    """Line by line, since processes print in any order, and a page may wrap a long line."""
    lines = filter(str.strip, shown.splitlines())
    return all(re.search(rf"(?<!\S){pattern(line, section)}(?!\S)", real) for line in lines)


def difference(where, shown, real):
    return f"{where} shows:\n{shown}\nbut the output is:\n{real}"
