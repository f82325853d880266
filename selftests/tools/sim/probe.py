#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Measures the link to a node, on which this runs with no argument. All nodes share a clock."""

import select
import socket
import sys
import time

PORT = 5000
DATAGRAMS = 1000
BYTES = 200_000


def receive():
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("", PORT))
    listener = socket.create_server(("", PORT))
    delays = []
    while datagrams in select.select([datagrams, listener], [], [])[0]:
        sent = float(datagrams.recv(100))
        delays.append(time.monotonic() - sent)
    stream = listener.accept()[0]
    start = time.monotonic()
    stream.makefile("rb").read()
    rate = 8 * BYTES / 1000 / max(time.monotonic() - start, 1e-6)
    stream.sendall(b"%d %d %d" % (round(1000 * min(delays)), DATAGRAMS - len(delays), rate))
    stream.close()
    time.sleep(1000)


def send(node):
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    address = socket.gethostbyname(node), PORT
    for _ in range(DATAGRAMS):
        datagrams.sendto(b"%.6f" % time.monotonic(), address)
        time.sleep(0.02)
    time.sleep(1)
    stream = socket.create_connection(address)
    stream.sendall(bytes(BYTES))
    stream.shutdown(socket.SHUT_WR)
    print(stream.makefile().read())


if sys.argv[1:]:
    send(sys.argv[1])
else:
    receive()
