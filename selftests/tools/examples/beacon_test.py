#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What the neighbours example makes of beacons that none of its kind sent, on loopback."""

import contextlib
import os
import socket
import subprocess
import sys

sys.dont_write_bytecode = True
sys.path.append("selftests/tools")
from rig import PATIENCE, check, main, path, value, wait_until

ADDRESS = ("127.255.255.255", 4950)
LIMIT = 64


@contextlib.contextmanager
def node():
    """Runs the node "me", and gives a function that sends it beacons."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

        def send(*beacons):
            for beacon in beacons:
                sender.sendto(beacon, ADDRESS)

        with subprocess.Popen(["neighbours", ADDRESS[0], "me"]) as module:
            try:
                wait_until(lambda: os.path.exists(path("neighbours/list")))
                yield send
                module.terminate()
                check(0, module.wait(PATIENCE))
            finally:
                module.kill()


def names_once_it_has(name):
    """Beacons are taken in order, so this list shows all that came before the name's."""
    names = []

    def has_it():
        names[:] = [line.split()[0] for line in value("neighbours/list").splitlines()]
        return name in names

    wait_until(has_it)
    return names


def a_malformed_beacon_changes_nothing():
    with node() as send:
        send(b"hello known\n")
        send(b"", b"\n", b"hello", b"hello \n", b"howdy a\n", b"hello b c\n", b"hello d/e\n")
        send(b"hello %s%n\n", b"hello \x1b[2J\n", b"hello caf\xc3\xa9\n", b"\xff" * 1400)
        send(b"hello " + b"f" * 65, b"hello " + b"g" * 1400, b"hellooooo h\n")
        send(b"hello i\0j\n", b"hello k" + b" " * 200 + b"l\n")
        send(b"bye\n", b"bye stranger\n", b"bye known now\n", b"bye known\0now", b"byebye known\n")
        send(b"hello me\n", b"hello " + b"y" * 64 + b"\r\n", b"hello z")
        check([b"known", b"y" * 64, b"z"], names_once_it_has(b"z"))


def a_full_list_takes_a_node_only_when_one_has_left():
    names = [b"n%02d" % number for number in range(LIMIT)]

    with node() as send:
        send(*(b"hello " + name for name in reversed(names)))
        send(b"hello early", b"bye " + names[0], b"hello late", b"hello later")
        send(b"bye " + names[-1], b"hello z")
        check([b"late", *names[1:-1], b"z"], names_once_it_has(b"z"))


main(a_malformed_beacon_changes_nothing, a_full_list_takes_a_node_only_when_one_has_left)
