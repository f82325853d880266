#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Throughput does not fall with the round-trip time."""

import sys

sys.dont_write_bytecode = True
from checks import check_stayed, require
from devices import Echo, Status, Stream, subscribe
from network import main

# The ring holds less than half of these.
FAST = dict(size=200, count=3000)


def start(network, far_node, delay):
    network.link(f"shape {far_node} hub delay={delay}")
    network.broker(), network.exporter(), network.importer()
    network.sleep(2)


def numbers(subscriber):
    with open(subscriber.log.path) as payloads:
        return [int(line.split()[0]) for line in payloads]


def a_fast_stream_from_a_distant_exporter_reaches_importer_and_plain_subscriber(network):
    start(network, "car", "100ms")
    subscriber = subscribe(network, "data/stream")
    status, stream = Status(network, count=3), Stream(network, interval=0.002, **FAST)
    network.sleep(8)
    stream.finish_whole()
    require(numbers(subscriber) == list(range(1, FAST["count"] + 1)),
            f"the plain subscriber got {len(numbers(subscriber))} records")
    status.finish()
    require(numbers(subscribe(network, "data/status")) == [3], "the newest value is not retained")


def a_fast_stream_reaches_a_plain_subscriber_with_no_importer(network):
    network.link("shape car hub delay=100ms")
    network.broker(), network.exporter()
    subscriber = subscribe(network, "data/stream")
    network.workload("car", "stream", "data/stream", interval=0.02, burst=10, **FAST)
    network.sleep(10)
    require(numbers(subscriber) == list(range(1, FAST["count"] + 1)),
            f"the plain subscriber got {len(numbers(subscriber))} records")


def a_fast_stream_reaches_a_distant_importer(network):
    start(network, "home", "100ms")
    stream = Stream(network, interval=0.02, burst=10, **FAST)
    network.sleep(8)
    stream.finish_whole()


def a_stream_keeps_up_when_the_delay_rises_a_hundredfold(network):
    start(network, "car", "10ms")
    # Nagle's algorithm at the broker, and TCP's slow start, can each cost a call a round trip.
    echo = Echo(network, interval=3, timeout=8)
    stream = Stream(network, interval=0.25, burst=4, size=1000)
    network.sleep(15)
    network.link("shape car hub delay=1s")
    network.sleep(75)
    latency = max(got.true_age for got in stream.reader.log.got()[-100:])
    require(latency < 4, f"records still take {latency:.1f} s")
    check_stayed(stream.reader.log)
    stream.finish_whole()
    echo.finish_without_failures()


main(a_fast_stream_from_a_distant_exporter_reaches_importer_and_plain_subscriber,
     a_fast_stream_reaches_a_plain_subscriber_with_no_importer,
     a_fast_stream_reaches_a_distant_importer, a_stream_keeps_up_when_the_delay_rises_a_hundredfold)
