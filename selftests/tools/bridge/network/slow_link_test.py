#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A link that is too slow costs records, but never devices, calls or the newest value."""

import os
import sys

sys.dont_write_bytecode = True
from checks import check_stayed, require
from devices import Echo, Status, Stream, serve_constants, subscribe
from network import main, now

RATE = 12000  # bytes a second


def start(network, slow_node):
    network.link("shape delay=20ms")
    network.link(f"shape {slow_node} hub rate={8 * RATE}bit")
    _, exporter, _ = network.broker(), network.exporter(), network.importer()
    network.sleep(2)
    return exporter


def many_large_values_and_a_stream(network, slow_node):
    start(network, slow_node)
    status = Status(network, count=1)
    have_arrived = serve_constants(network, 40, 10000)
    stream = Stream(network, interval=0.2, burst=10, size=60, ring=32768)
    network.sleep(130)
    for device in status, stream:
        check_stayed(device.reader.log)
    require(have_arrived(), "some values are missing")
    stream.finish()


def devices_stay_when_the_importers_link_is_slow(network):
    many_large_values_and_a_stream(network, "home")


def devices_stay_when_the_exporters_link_is_slow(network):
    many_large_values_and_a_stream(network, "car")


def saturate(network, slow_node, share):
    """The stream offers four times the link's rate, and must get this share of the link."""
    seconds, size = 60, RATE // 2
    start(network, slow_node)
    status, echo = Status(network), Echo(network)
    stream = Stream(network, interval=0.5, burst=4, size=size)
    network.sleep(seconds)
    carried = len(stream.reader.log.got()) * size / seconds
    echo.finish_without_failures()
    check_never_behind(status, 5)
    for device in status, stream:
        check_stayed(device.reader.log)
    require(carried >= share * RATE, f"the stream got only {carried:.0f} of {RATE} bytes a second")
    require(stream.finish()[1], "the link was not too slow")
    status.finish()


def check_never_behind(status, seconds):
    """The reader's value was never older than this."""
    values = status.reader.log.got()
    require(values, "no value arrived")
    for got, replaced_at in zip(values, [each.time for each in values[1:]] + [now()]):
        age = got.true_age + replaced_at - got.time
        require(age <= seconds, f"at {replaced_at:.3f} the reader's value was {age:.1f} s old")


def calls_and_the_newest_value_pass_a_flood_on_the_importers_link(network):
    saturate(network, "home", 0.6)


def calls_and_the_newest_value_pass_a_flood_on_the_exporters_link(network):
    # The records cross this link twice: for the importer, and for plain subscribers.
    saturate(network, "car", 0.3)


def calls_pass_a_flood_for_a_plain_subscriber_on_a_short_and_a_long_link(network):
    start(network, "car")
    subscriber, echo = subscribe(network, "data/stream"), Echo(network)
    Stream(network, interval=0.25, burst=30, size=200)
    network.sleep(40)
    network.link("shape car hub delay=300ms")
    network.sleep(60)
    echo.finish_without_failures()
    require(os.path.getsize(subscriber.log.path) > RATE, "the subscriber was starved")


def catalogues_do_not_fill_an_importers_link(network):
    start(network, "home")
    have_arrived = serve_constants(network, 100, 40)
    network.wait_until(have_arrived, 90, "the values")
    status, echo = Status(network), Echo(network)
    restless = network.workload("car", "status", "data/restless", count=1)
    for _ in range(30):
        network.sleep(0.5)
        restless.stop()
        network.sleep(0.5)
        restless.start()
    echo.finish_without_failures()
    check_never_behind(status, 5)


def retained_size(network, device):
    command = f"mosquitto_sub -N -t 'emstar/car/{device}' -C 1 -W 1 2>/dev/null | wc -c"
    return int(network.output("hub", "sh", "-c", command))


def a_value_that_would_block_the_link_is_retained_only_once_the_link_is_faster(network):
    size = 20 * RATE
    exporter = start(network, "car")
    echo, large = Echo(network), Status(network, count=1, size=size)
    large.finish()
    network.sleep(60)
    echo.finish_without_failures()
    network.link("shape home hub delay=100ms")
    exporter.stop(), exporter.start()
    network.sleep(60)
    require(retained_size(network, "data/status") == 0, "the value was published")
    network.link("shape car hub rate=unlimited")
    network.sleep(300)
    require(retained_size(network, "data/status") == size, "the value was not published")


def an_importer_with_no_session_fetches_a_value_that_the_broker_dropped(network):
    network.link(f"shape home hub rate={8 * RATE}bit")
    network.broker(topics=("emstar", "emstar-catalogue")), network.exporter(), network.importer()
    network.sleep(3)
    status = Status(network, interval=20, count=2)
    flood = Stream(network, interval=0.1, burst=30, size=200)
    network.sleep(27)
    flood.server.signal("USR1")
    status.finish(patience=300)


def a_long_value_gets_its_turn_on_the_plain_topic_of_a_full_link(network):
    start(network, "car")
    network.link("shape car hub rate=400kbit")
    subscriber = subscribe(network, "data/long")
    subscribe(network, "data/short/#")
    network.workload("car", "status", "data/long", interval=5, size=20000)
    for number in range(20):
        network.workload("car", "status", f"data/short/{number}", interval=2, size=2000)
    Stream(network, interval=0.5, burst=4, size=10000)
    network.sleep(60)
    before = os.path.getsize(subscriber.log.path)
    network.sleep(150)
    count = (os.path.getsize(subscriber.log.path) - before) // 20000
    require(count >= 3, f"it was published {count} times")


def the_values_of_a_killed_exporter_are_cleared_over_a_slow_link(network):
    exporter = start(network, "car")
    servers = [network.workload("car", "status", f"data/{number}", count=1, size=2000)
               for number in range(40)]
    network.sleep(40)
    for process in exporter, *servers:
        process.stop("KILL")
    exporter.start()
    network.sleep(60)
    require(retained_size(network, "#") == 0, "a value is still retained")


main(devices_stay_when_the_importers_link_is_slow, devices_stay_when_the_exporters_link_is_slow,
     calls_and_the_newest_value_pass_a_flood_on_the_importers_link,
     calls_and_the_newest_value_pass_a_flood_on_the_exporters_link,
     calls_pass_a_flood_for_a_plain_subscriber_on_a_short_and_a_long_link,
     catalogues_do_not_fill_an_importers_link,
     a_value_that_would_block_the_link_is_retained_only_once_the_link_is_faster,
     an_importer_with_no_session_fetches_a_value_that_the_broker_dropped,
     a_long_value_gets_its_turn_on_the_plain_topic_of_a_full_link,
     the_values_of_a_killed_exporter_are_cleared_over_a_slow_link)
