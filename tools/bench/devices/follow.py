#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Python follower of typed.c. Its arguments are a stream, a burst's length, and an eventfd."""

import os
import sys

import emstar

RECEIPT = (1).to_bytes(8, sys.byteorder)


def main(name: str, burst: int, receipts: int) -> None:
    batches = emstar.follow(name).batches()
    count = 0
    os.write(receipts, RECEIPT)
    for batch in batches:
        count += len(batch)
        if batch["number"][-1] != count - 1:
            sys.exit(f"record {count - 1} is wrong")
        if count % burst == 0:
            os.write(receipts, RECEIPT)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
