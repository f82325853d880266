#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The statuses in which the two ends show how they are doing."""

import sys

sys.dont_write_bytecode = True
from checks import require
from devices import Stream
from network import main

ENDS = {"export": "car", "import": "home"}


def health(network, end):
    text = network.output(ENDS[end], "emstar", "get", f"bridge/car/{end}")
    return dict(line.split(" ", 1) for line in text.splitlines())


def expect(network, name, is_right, ends=ENDS):
    for end in ends:
        figures = health(network, end)
        require(is_right(figures[name]), f"{name} is wrong in bridge/car/{end}: {figures}")


def is_round_trip(milliseconds):
    """Nagle's algorithm can hold a packet at the broker for one more round trip."""
    return lambda text: 0.95 * milliseconds <= float(text) <= 2.1 * milliseconds


def both_ends_show_whether_they_are_connected_and_the_round_trip(network):
    network.link("shape car hub delay=100ms")
    network.exporter(), network.importer()
    network.sleep(1)
    expect(network, "connected", "no".__eq__)
    broker = network.broker()
    Stream(network)
    network.sleep(20)
    expect(network, "connected", "yes".__eq__)
    expect(network, "round_trip_ms", is_round_trip(200))
    network.link("shape car hub delay=400ms")
    network.sleep(60)
    expect(network, "round_trip_ms", is_round_trip(800))
    broker.stop("KILL")
    network.sleep(2)
    expect(network, "connected", "no".__eq__)


def both_ends_show_the_backlog_and_the_losses_of_a_slow_link(network):
    network.link("shape home hub rate=96kbit")
    network.broker(), network.exporter(), network.importer()
    network.sleep(2)
    for name in "backlog", "lost":
        expect(network, name, "0".__eq__)
    stream = Stream(network, interval=0.5, burst=6, size=4000)
    network.sleep(20)
    expect(network, "backlog", lambda text: int(text) >= 30)
    _, lost = stream.finish()
    network.sleep(2)
    require(lost, "the link was not too slow")
    expect(network, "backlog", "0".__eq__)
    expect(network, "lost", str(lost).__eq__)


def an_importer_that_was_killed_leaves_the_exporters_figures(network):
    *_, importer = network.broker(), network.exporter(), network.importer()
    Stream(network)
    network.sleep(3)
    importer.stop("KILL")
    importer.start()
    network.sleep(100)
    expect(network, "importers", "1".__eq__, ["export"])
    expect(network, "backlog", lambda text: int(text) <= 1)


main(both_ends_show_whether_they_are_connected_and_the_round_trip,
     both_ends_show_the_backlog_and_the_losses_of_a_slow_link,
     an_importer_that_was_killed_leaves_the_exporters_figures)
