# SPDX-License-Identifier: MIT
"""What runs in the campaign, and what must be true of it at the end.

"home" imports "car" over two links. "hub" imports "car" too, and "car" imports "hub", so each end
of the bridge also meets the broker on loopback."""

import collections

import checks
from checks import require

IMPORTS = (("home", "car"), ("hub", "car"), ("car", "hub"))
CLOCKS = {"car": 86400, "home": 3000}

# Real time goes by the number of wake-ups. So the traffic comes in bursts, at multiples of this
# many seconds, and faults.py aims at those moments.
TICK = 12

SOURCES = (
    # Its ring is overrun in 40 s, so the longer outages cost records.
    ("car", "stream", "data/burst", dict(interval=TICK, burst=4, size=300, ring=4096)),
    # Its records take several packets, and are too much for the slowest links.
    ("car", "stream", "data/large", dict(interval=3 * TICK, burst=2, size=20000, ring=131072)),
    ("car", "stream", "data/log", dict(interval=2 * TICK, size=100, ring=1 << 20)),
    ("car", "stream", "data/rare", dict(interval=97, size=40, ring=4096)),
    ("car", "status", "data/pose", dict(interval=2 * TICK, size=80)),
    ("car", "status", "data/map", dict(interval=190, size=20000)),
    ("car", "status", "data/constant", dict(count=1, size=300)),
    ("car", "answer", "echo", {}),
    ("hub", "stream", "data/orders", dict(interval=3 * TICK, burst=3, size=600, ring=4096)),
    ("hub", "status", "data/mode", dict(interval=6 * TICK, size=40)),
    ("hub", "answer", "echo", {}),
)

# Its server never restarts and its ring is never overrun, so it must lose nothing at all.
LOSSLESS = "data/log"

CLIENT_ROLES = {"stream": "follow", "status": "watch", "answer": "call"}
CALL_INTERVAL = 2 * TICK
MIN_SHARE = 0.5  # of a stream's records, and of the calls

# In seconds. The rest of a link's shape is in faults.py.
CALM_DELAY = 0.02
CALM_LATENCY = 2
MAX_TOO_FRESH = 0.501

Source = collections.namedtuple("Source", "role device process")
Client = collections.namedtuple("Client", "source process")


class System:
    def __init__(self, network, persistent):
        self.network = network
        network.clocks.update(CLOCKS)
        network.link(f"shape delay={CALM_DELAY}s")
        self.broker = network.broker(persistent)
        self.exporters = {node: network.exporter(node) for node in ("car", "hub")}
        self.sources = [
            Source(role, device, network.workload(node, role, device, aligned=1, **options))
            for node, role, device, options in SOURCES
        ]
        self.clients = []
        for node, origin in IMPORTS:
            for source in self.sources:
                if source.process.node == origin:
                    self.add_client(node, source)
        network.sleep(0.1)
        self.importers = [network.importer(node, origin) for node, origin in IMPORTS]

    def add_client(self, node, source):
        options = {}
        if source.role == "answer":
            options = dict(first=len(self.clients) * 10**9, interval=CALL_INTERVAL, aligned=1)
        name = f"nodes/{source.process.node}/{source.device}"
        process = self.network.workload(node, CLIENT_ROLES[source.role], name, **options)
        self.clients.append(Client(source, process))

    def finish(self):
        for each in self.sources + self.clients:
            each.process.signal("USR1")
        self.network.sleep(10)
        for client in self.clients:
            client.process.stop()

    def check(self, calms):
        """Returns the totals. In the periods `calms`, all must have gone well."""
        totals = collections.Counter()
        for source, process in self.clients:
            check = {"stream": check_stream, "status": check_status, "answer": check_calls}
            totals.update(check[source.role](source, process.log, calms))
            if source.role != "answer":
                checks.check_ages(process.log, MAX_TOO_FRESH, float("inf"))
        return totals


def check_calm_reader(source, reader, calms):
    """All that was made in a calm came soon, with its true age, on a device that stayed."""
    arrivals = {got.number: got for got in reversed(reader.got())}
    made = source.of("made")
    for start, end in calms:
        checks.check_stayed(reader, start, end)
        checks.check_ages(reader, 2.5 * CALM_DELAY, 2.5 * CALM_DELAY, start, end)
        for time, number in made:
            if start <= time <= end - CALM_LATENCY:
                require(number in arrivals and arrivals[number].true_age <= CALM_LATENCY,
                        f"{reader.label}: {number} was made at {time:.3f}, in a calm, and came "
                        + (f"at {arrivals[number].time:.3f}" if number in arrivals else "never"))


def check_stream(source, reader, calms):
    received, lost = checks.check_stream(source.process.log, reader)
    require(source.device != LOSSLESS or not lost,
            f"{reader.label}: lost {lost} records that were still in the ring")
    require(received >= MIN_SHARE * (received + lost),
            f"{reader.label}: received only {received}, and lost {lost}")
    check_calm_reader(source.process.log, reader, calms)
    return {"records produced": source.process.log.newest(), "records received": received,
            "records lost": lost}


def check_status(source, reader, calms):
    count = checks.check_status(source.process.log, reader)
    check_calm_reader(source.process.log, reader, calms)
    return {"values read": count}


def check_calls(source, caller, calms):
    calls = checks.check_calls(source.process.log, caller)
    for start, end in calms:
        in_calm = [call for call in calls if start <= call.start <= end - CALM_LATENCY]
        checks.check_no_failures(caller, in_calm)
    succeeded = sum(not call.error for call in calls)
    require(succeeded >= MIN_SHARE * len(calls),
            f"{caller.label}: only {succeeded} of {len(calls)} calls succeeded")
    return {"calls made": len(calls), "calls that succeeded": succeeded}
