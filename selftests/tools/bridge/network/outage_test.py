#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each record arrives once and in order, or is counted as lost, through outages and restarts."""

import os
import sys

sys.dont_write_bytecode = True
from checks import require
from devices import Stream
from network import main


def start(network, **options):
    """Returns the broker, the exporter, the importer and a stream that has run for 3 s."""
    parts = network.broker(), network.exporter(), network.importer()
    network.sleep(2)
    stream = Stream(network, **options)
    network.sleep(3)
    return *parts, stream


def finish_with_losses(stream, at_least):
    received, lost = stream.finish()
    require(lost and received >= at_least, f"received {received} records, and lost {lost}")


def records_are_fetched_after_the_broker_was_down_past_the_grace(network):
    broker, _, _, stream = start(network, interval=0.2)
    broker.stop("KILL")
    network.sleep(35)
    # The exporter is the first to come back.
    network.link("cut home")
    broker.start()
    network.sleep(35)
    network.link("restore home")
    network.sleep(20)
    stream.finish_whole()


def records_are_fetched_after_the_importer_was_cut_off(network):
    *_, stream = start(network, interval=0.2)
    for seconds in 35, 70:
        network.cut("home", seconds)
        network.sleep(20)
    stream.finish_whole()


def what_the_ring_cannot_hold_through_an_outage_is_counted(network):
    *_, stream = start(network, interval=0.5, size=200, ring=4096)
    for node in "home", "car":
        network.cut(node, 70)
        network.sleep(30)
    finish_with_losses(stream, 60)


def the_backlog_waits_for_an_importer_that_reconnects_after_the_exporter(network):
    broker, _, importer, stream = start(network, interval=0.2)
    importer.signal("STOP")
    broker.stop("KILL")
    network.sleep(3)
    broker.start()
    network.sleep(10)
    importer.signal("CONT")
    network.sleep(5)
    stream.finish_whole()


def records_whose_acknowledgements_were_lost_are_not_repeated(network):
    network.link("shape car delay=100ms")
    *_, stream = start(network, interval=0.02)
    network.cut("car", 2)
    network.sleep(3)
    network.link("cut car")
    stream.server.signal("USR1")
    network.sleep(40)
    network.link("restore car")
    network.sleep(40)
    stream.finish_whole()


def a_stream_that_appears_and_overruns_during_a_cut_has_its_losses_counted(network):
    network.broker(), network.exporter(), network.importer()
    network.sleep(2)
    network.link("cut car")
    network.sleep(40)
    stream = Stream(network, burst=3000, count=3000, size=200, ring=16384)
    network.sleep(1)
    network.link("restore car")
    finish_with_losses(stream, 60)


def a_stream_that_appears_and_overruns_while_no_exporter_runs_has_its_losses_counted(network):
    _, exporter, _ = network.broker(), network.exporter(), network.importer()
    network.sleep(2)
    exporter.stop("KILL")
    stream = Stream(network, burst=3000, count=3000, size=200, ring=16384)
    network.sleep(1)
    exporter.start()
    finish_with_losses(stream, 60)


def each_end_goes_on_where_it_was_stopped_or_killed(network):
    network.link("shape delay=50ms")
    _, exporter, importer, stream = start(network, interval=0.07)
    for process in exporter, importer:
        for signal in "TERM", "KILL":
            process.stop(signal)
            network.sleep(2)
            process.start()
            network.sleep(2)
    stream.finish_whole()


def the_records_of_a_server_that_ended_unseen_are_counted_by_the_next_exporter(network):
    _, exporter, _, stream = start(network, interval=0.5)
    network.link("cut car")
    network.sleep(5)
    stream.server.stop()
    network.sleep(1)
    exporter.stop("KILL")
    network.link("restore car")
    exporter.start()
    network.sleep(5)
    stream.server.start(f"first={stream.server.log.newest() + 1}")
    network.sleep(5)
    finish_with_losses(stream, 15)


def restart_server(network, stream):
    stream.server.stop()
    network.sleep(2)
    stream.server.start(f"first={stream.server.log.newest() + 1}")
    network.sleep(3)


def an_importer_with_no_state_files_repeats_nothing_when_the_server_restarts(network):
    os.environ["STATE_DIRECTORY"] = "/dev/null"
    *_, stream = start(network)
    for _ in range(2):
        restart_server(network, stream)
    stream.finish_whole()


def new_records_arrive_when_the_exporters_state_is_replaced_by_an_older_one(network):
    _, exporter, _, stream = start(network)
    exporter.stop()
    network.output("car", "sh", "-c", 'cp -a "$XDG_STATE_HOME/emstar" "$XDG_STATE_HOME/old"')
    exporter.start()
    network.sleep(10)
    stream.server.stop()
    network.sleep(1)
    exporter.stop()
    network.output("car", "sh", "-c", 'cp -aT "$XDG_STATE_HOME/old" "$XDG_STATE_HOME/emstar"')
    stream.server.start(f"first={stream.server.log.newest() + 1}")
    exporter.start()
    network.sleep(3)
    stream.finish_whole()


def only_state_files_that_are_out_of_use_are_removed(network):
    def files(*action):
        command = 'find "$XDG_STATE_HOME" -name "*.1" "$@"'
        return network.output("car", "sh", "-c", command, "sh", *action).split()

    _, exporter, _, _ = start(network, count=1)
    ended = Stream(network, "data/ended", count=1)
    ended.finish_whole()
    ended.server.stop(), exporter.stop()
    require(len(files("-print", "-exec", "touch", "-d", "91 days ago", "{}", "+")) == 2, "no files")
    exporter.start()
    network.sleep(3700)
    require(len(files()) == 1, f"the files are {files()}")


main(records_are_fetched_after_the_broker_was_down_past_the_grace,
     records_are_fetched_after_the_importer_was_cut_off,
     what_the_ring_cannot_hold_through_an_outage_is_counted,
     the_backlog_waits_for_an_importer_that_reconnects_after_the_exporter,
     records_whose_acknowledgements_were_lost_are_not_repeated,
     a_stream_that_appears_and_overruns_during_a_cut_has_its_losses_counted,
     a_stream_that_appears_and_overruns_while_no_exporter_runs_has_its_losses_counted,
     each_end_goes_on_where_it_was_stopped_or_killed,
     the_records_of_a_server_that_ended_unseen_are_counted_by_the_next_exporter,
     an_importer_with_no_state_files_repeats_nothing_when_the_server_restarts,
     new_records_arrive_when_the_exporters_state_is_replaced_by_an_older_one,
     only_state_files_that_are_out_of_use_are_removed)
