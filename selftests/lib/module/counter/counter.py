#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""counter.c as a Python module, without the frames and the sessions."""

import asyncio
import os
from pathlib import Path

import emstar

FILE = Path(os.environ["COUNTER_FOLDER"], "total")


async def main(module):
    total = int(FILE.read_text()) if FILE.exists() else 0
    failed = asyncio.Event()

    def add(number):
        nonlocal total
        total += 1
        events.append(number)
        count.publish(total)

    async def add_later(number):
        await asyncio.sleep(0.02)
        add(number)

    def on_write(text):
        if text == "hold":
            events.append(text)
            return asyncio.Event().wait()
        if text == "drop":
            return extra.close()
        if text == "quit":
            return failed.set()
        return add_later(text) if int(text) % 2 else add(text)

    with (
        emstar.Stream("counter/events", str, ring_size=4 << 20) as events,
        emstar.Status("counter/count", total, on_write=on_write, timeout=60) as count,
        emstar.Option("counter/gain", 1, saved=True, directory=FILE.parent),
        emstar.Stream("counter/extra", str) as extra,
    ):
        try:
            module.ready()
            await failed.wait()
            raise RuntimeError("told to quit")
        finally:
            FILE.write_text(f"{total}\n")


emstar.run(main, name="counter")
