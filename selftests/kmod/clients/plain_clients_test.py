#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""cat, echo and Python's open, read and select are clients, with no library."""

import errno
import os
import select
import subprocess
import sys

sys.dont_write_bytecode = True
sys.path.append("selftests/tools")
from rig import PATIENCE, check, main, output, path, serve, value, wait_until

SHOUT = ("--timeout", "1m", "--usage", "shouts", "--", "tr", "a-z", "A-Z")


def readable(file, timeout=PATIENCE):
    return bool(select.select([file], [], [], timeout)[0])


def cat_prints_a_status_or_a_usage():
    with serve("status", "temp") as server, serve("request", "shout", *SHOUT):
        server.stdin.write(b"21.5\n")
        wait_until(lambda: value("temp"))
        check(b"21.5\nshouts\n", output("cat", path("temp"), path("shout")))


def echo_asks_and_cat_prints_the_reply():
    script = 'exec 3<>"$0"; echo hi >&3; cat <&3; /bin/echo again >&3; cat <&3'
    with serve("request", "shout", *SHOUT):
        for shell in "sh", "bash":
            check(b"HI\nAGAIN\n", output(shell, "-ec", script, path("shout")))


def echo_fails_when_the_server_refuses():
    with serve("request", "picky", "-t", "1m", "--", "grep", "-qx", "good"):
        for word, status in ("good", 0), ("bad", 1):
            echo = subprocess.run(["sh", "-c", f'echo {word} >"$0"', path("picky")])
            check(status, echo.returncode)


def select_announces_each_value_and_the_end():
    with serve("status", "temp") as server, open(path("temp")) as device:
        check("", device.read())
        for line in "21\n", "x" * 20000 + "\n", "22\n":
            check(False, readable(device, 0))
            server.stdin.write(line.encode())
            check(True, readable(device))
            check(line, device.read())

        server.terminate()
        check(True, readable(device))
        try:
            raise AssertionError(f"read {device.read()!r} after the end")
        except OSError as error:
            check(errno.ENODEV, error.errno)


def write_asks_and_read_gives_the_reply():
    with serve("request", "shout", *SHOUT), open(path("shout"), "r+b", buffering=0) as device:
        for request in b"one", b"two\nlines\n":
            device.write(request)
            check(request.upper(), device.read())


def select_announces_the_reply_to_a_write_that_did_not_wait():
    with serve("request", "shout", *SHOUT), open(path("shout"), "r+b", buffering=0) as device:
        os.set_blocking(device.fileno(), False)
        device.write(b"later")
        check(True, readable(device))
        check(b"LATER", device.read())
        check(False, readable(device, 0))


main(
    cat_prints_a_status_or_a_usage,
    echo_asks_and_cat_prints_the_reply,
    echo_fails_when_the_server_refuses,
    select_announces_each_value_and_the_end,
    write_asks_and_read_gives_the_reply,
    select_announces_the_reply_to_a_write_that_did_not_wait,
)
