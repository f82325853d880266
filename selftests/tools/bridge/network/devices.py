# SPDX-License-Identifier: MIT
"""A device on the node "car", together with a client of its copy on the node "home"."""

import checks
from network import Process


class Stream:
    def __init__(self, network, name="data/stream", **options):
        self.network = network
        self.reader = network.workload("home", "follow", f"nodes/car/{name}")
        self.server = network.workload("car", "stream", name, **options)

    def finish(self, patience=90):
        """Waits for the newest record, and checks them all. Returns (received, lost)."""
        catch_up(self, patience)
        self.reader.stop()
        return checks.check_stream(self.server.log, self.reader.log)

    def finish_whole(self):
        received, lost = self.finish()
        checks.require(received and not lost, f"received {received} records, and lost {lost}")


class Status:
    def __init__(self, network, name="data/status", **options):
        self.network = network
        self.reader = network.workload("home", "watch", f"nodes/car/{name}")
        self.server = network.workload("car", "status", name, **options)

    def finish(self, patience=90):
        catch_up(self, patience)
        checks.check_status(self.server.log, self.reader.log)


class Echo:
    """The calls begin when the imported device has appeared."""

    def __init__(self, network, **options):
        self.network = network
        self.server = network.workload("car", "answer", "echo")
        network.output("home", "emstar", "wait", "--timeout", "60", "nodes/car/echo")
        self.caller = network.workload("home", "call", "nodes/car/echo", **options)

    def finish_without_failures(self):
        self.caller.signal("USR1")
        self.network.sleep(6)
        calls = checks.check_calls(self.server.log, self.caller.log)
        checks.check_no_failures(self.caller.log, calls)


def subscribe(network, device):
    """Starts a plain MQTT client on "home", whose log gets the payloads."""
    command = ["mosquitto_sub", "-h", "hub", "-N", "-t", f"emstar/car/{device}"]
    subscriber = Process(network, "home", f"subscriber {device}", command).start()
    network.sleep(1)
    return subscriber


def catch_up(device, patience):
    server, reader = device.server, device.reader
    server.signal("USR1")
    device.network.sleep(0.01)
    device.network.wait_until(lambda: reader.log.newest() == server.log.newest(), patience,
                              f"number {server.log.newest()} to reach {reader.label}")


def serve_constants(network, count, size):
    """Returns a function that tells whether "home" has all these statuses, with their values."""
    names = [f"data/constant{number}" for number in range(count)]
    for name in names:
        network.workload("car", "status", name, count=1, size=size)

    def have_arrived():
        script = "cat /dev/emstar/nodes/car/data/constant* 2>/dev/null | wc -c"
        return int(network.output("home", "sh", "-c", script)) == count * size

    return have_arrived
