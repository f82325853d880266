#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What is old or dead never looks fresh: the ages of values, and the retained catalogue."""

import sys

sys.dont_write_bytecode = True
from checks import check_ages, require
from devices import Status, Stream, serve_constants
from network import main

DELAY = 0.05  # of each of the two links
HALF_ROUND_TRIP = 2 * DELAY
GRACE = 30
KEEPALIVE = 15


def import_an_old_value(network, home_clock):
    """Returns the broker, the exporter and the status, which has been imported at 600 s."""
    network.link(f"shape delay={DELAY}s")
    status = Status(network, count=1)
    status.reader.stop()
    network.sleep(300)
    broker, exporter = network.broker(), network.exporter()
    network.sleep(300)
    network.clocks["home"] = home_clock
    network.importer()
    status.reader.start()
    status.finish()
    check_ages(status.reader.log, HALF_ROUND_TRIP, HALF_ROUND_TRIP)
    return broker, exporter, status


def an_old_value_has_its_true_age_also_after_restarts(network):
    broker, exporter, status = import_an_old_value(network, home_clock=0)
    for process in broker, exporter:
        process.stop("KILL")
        network.sleep(40)
        process.start()
        network.sleep(40)
    require(len(status.reader.log.got()) >= 3, "the status did not come back")
    check_ages(status.reader.log, HALF_ROUND_TRIP, HALF_ROUND_TRIP)


def the_age_is_true_when_the_importers_clock_is_ahead(network):
    import_an_old_value(network, home_clock=10**6)


def the_age_is_true_when_the_value_is_older_than_the_importers_clock(network):
    network.clocks["car"] = 86400
    import_an_old_value(network, home_clock=-595)


def a_value_that_was_held_up_on_the_way_has_its_true_age(network):
    network.link(f"shape delay={DELAY}s")
    network.broker(), network.exporter(), network.importer()
    status = Status(network)
    network.sleep(10)
    for node in "car", "home":
        network.cut(node, 8)
        network.sleep(15)
    status.finish()
    check_ages(status.reader.log, HALF_ROUND_TRIP, HALF_ROUND_TRIP)


def a_first_answer_that_was_held_up_makes_nothing_look_fresh(network):
    """The exporter's frames wait at the importer, so the way back seems far longer."""
    network.link(f"shape delay={DELAY}s")
    network.broker(), network.exporter()
    status = Status(network, count=1)
    network.sleep(60)
    importer = network.importer()
    network.sleep(5 * DELAY)
    while not status.reader.log.got():
        importer.signal("STOP")
        network.sleep(6)
        importer.signal("CONT")
        network.sleep(DELAY)
    check_ages(status.reader.log, 0.501, 9)


def devices(network, node):
    return network.output(node, "find", "/dev/emstar", "-path", "*/nodes/*", "-type", "c").split()


def catalogue(network):
    command = "mosquitto_sub -V 5 -t emstar-catalogue/car -C 1 -W 1 2>/dev/null || :"
    return network.output("hub", "sh", "-c", command).strip()


def an_exporter_that_dies_while_a_persistent_broker_is_down_leaves_nothing(network):
    broker, exporter, _ = network.broker(persistent=True), network.exporter(), network.importer()
    Status(network, count=1).finish()
    network.sleep(200)
    require(catalogue(network), "the catalogue of a running exporter has expired")
    broker.signal("USR1")  # which makes it save its messages
    network.sleep(1)
    broker.stop("KILL")
    exporter.stop("KILL")
    broker.start()
    network.sleep(0.1)
    require(catalogue(network), "the broker did not keep the catalogue")
    network.importer("hub")
    network.sleep(GRACE + 2)
    for node in "home", "hub":
        require(not devices(network, node), f"{node} still shows {devices(network, node)}")
    network.sleep(6 * KEEPALIVE + 5 - GRACE)
    require(not catalogue(network), "the broker still has the catalogue")


def a_record_from_before_the_importers_clock_has_its_true_age(network):
    network.broker(), network.exporter()
    stream = Stream(network, count=3)
    stream.reader.stop()
    network.sleep(600)
    network.clocks["home"] = -595
    stream.reader.start(), network.importer()
    stream.finish_whole()
    check_ages(stream.reader.log, 0.01, 0.01)


def ages_without_a_session_do_not_lack_the_time_of_the_download(network):
    network.link("shape home hub rate=96kbit")
    network.broker(topics=("emstar", "emstar-catalogue")), network.exporter()
    status = Status(network, count=1)
    serve_constants(network, 40, 10000)
    network.sleep(50)
    network.importer()
    status.finish(patience=60)
    check_ages(status.reader.log, 3, 3)


main(an_old_value_has_its_true_age_also_after_restarts,
     the_age_is_true_when_the_importers_clock_is_ahead,
     the_age_is_true_when_the_value_is_older_than_the_importers_clock,
     a_value_that_was_held_up_on_the_way_has_its_true_age,
     a_first_answer_that_was_held_up_makes_nothing_look_fresh,
     an_exporter_that_dies_while_a_persistent_broker_is_down_leaves_nothing,
     a_record_from_before_the_importers_clock_has_its_true_age,
     ages_without_a_session_do_not_lack_the_time_of_the_download)
