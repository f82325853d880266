#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What has not changed is not sent again. The bytes are counted on eth0."""

import sys

sys.dont_write_bytecode = True
from checks import require
from devices import serve_constants
from network import main

COUNT, SIZE = 10, 40000
RECEIVED, SENT = 0, 1
IDLE_BYTES_A_MINUTE = 1000


def start(network):
    """Returns the broker, the exporter, and a function that tells if "home" has all the values."""
    network.link("shape delay=100ms")
    broker, exporter, _ = network.broker(), network.exporter(), network.importer()
    have_arrived = serve_constants(network, COUNT, SIZE)
    network.sleep(30)
    require(have_arrived(), "some values are missing")
    return broker, exporter, have_arrived


def an_idle_node_sends_and_receives_next_to_nothing(network):
    start(network)
    before = {node: network.traffic(node) for node in ("car", "home")}
    network.sleep(600)
    for node in before:
        rates = [(new - old) // 10 for old, new in zip(before[node], network.traffic(node))]
        print(f"{node} receives {rates[RECEIVED]} and sends {rates[SENT]} bytes a minute")
        require(max(rates) <= IDLE_BYTES_A_MINUTE, "that is too much")


def check_no_value_crosses(network, have_arrived, node, direction, event):
    """Call it when the outage is over, with no time since."""
    before = network.traffic(node)[direction]
    network.sleep(60)
    require(have_arrived(), f"some values are missing after {event}")
    count = network.traffic(node)[direction] - before
    require(count < SIZE, f"{count} bytes crossed the link of {node} after {event}")


def unchanged_values_are_not_downloaded_again(network):
    broker, exporter, have_arrived = start(network)
    for node in "home", "car":
        network.cut(node, 90)
        check_no_value_crosses(network, have_arrived, "home", RECEIVED, f"a cut of {node}")
    for process in broker, exporter:
        for signal in "TERM", "KILL":
            process.stop(signal)
            network.sleep(5)
            process.start()
            check_no_value_crosses(network, have_arrived, "home", RECEIVED,
                                   f"SIG{signal} to {process.label}")


def unchanged_values_are_not_uploaded_again_after_a_cut(network):
    *_, have_arrived = start(network)
    for node in "home", "car":
        network.cut(node, 90)
        check_no_value_crosses(network, have_arrived, "car", SENT, f"a cut of {node}")


main(an_idle_node_sends_and_receives_next_to_nothing, unchanged_values_are_not_downloaded_again,
     unchanged_values_are_not_uploaded_again_after_a_cut)
