#!/usr/bin/python3 -u
# SPDX-License-Identifier: MIT
"""usage: client.py VERB DEVICE [TEXT]"""

import select
import sys


def get(path):
    with open(path) as status:
        print(status.read(), end="")


def follow_status(path):
    with open(path) as status:
        while select.select([status], [], []):
            print(status.read(), end="")


def follow_stream(path):
    with open(path) as stream:
        for line in stream:
            print(line, end="")


def put(path, text):
    with open(path, "w") as option:
        print(text, file=option)


def call(path, text):
    with open(path, "r+") as device:
        print(text, file=device, flush=True)
        print(device.read(), end="")


globals()[sys.argv[1]](*sys.argv[2:])
