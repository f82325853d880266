# SPDX-License-Identifier: MIT
"""The campaign's faults. Each is a generator that yields the seconds for which it waits.

Faults overlap freely, except that each holds the one thing that it disturbs."""

import collections
import functools
import heapq
import itertools

from checks import require
from network import now
from system import CALM_DELAY, LOSSLESS, TICK

LINKS = ("car hub", "home hub")
MAX_DELAY = 0.8  # of one link, in seconds

# In seconds. A silent peer is noticed after about 30, and --grace is 30 more.
SHORT, PAST_KEEPALIVE, PAST_GRACE = (0.05, 8), (20, 50), (65, 130)
MEAN_PAUSE = 16  # between the starts of faults


class Faults:
    def __init__(self, system, random):
        self.system, self.network, self.random = system, system.network, random
        self.held = set()
        self.counts = collections.Counter()
        self.running = []  # a heap of (time, serial number, generator)
        self.serials = itertools.count()
        self.kinds = self.list_kinds()
        self.deck = []

    def list_kinds(self):
        """Gives each kind its fault, and the things that the fault may be applied to."""
        system, bind = self.system, functools.partial
        cuts = [("cut", link) for link in LINKS]
        kinds = {
            "short cut": (bind(self.cut, SHORT), cuts),
            "cut past the keep-alive": (bind(self.cut, PAST_KEEPALIVE), cuts),
            "cut past the grace": (bind(self.cut, PAST_GRACE), cuts),
            **{key: (self.shape, [(key, link) for link in LINKS])
               for key in ("delay", "loss", "rate")},
        }
        ends = {"exporter": list(system.exporters.values()), "importer": system.importers,
                "broker": [system.broker]}
        for name, processes in ends.items():
            kinds[f"{name} terminated"] = (bind(self.restart, "TERM"), processes)
            kinds[f"{name} killed"] = (bind(self.restart, "KILL"), processes)
            kinds[f"{name} frozen"] = (self.freeze, processes)
        for role in ("stream", "status", "answer"):
            sources = [each for each in system.sources
                       if each.role == role and each.device != LOSSLESS]
            kinds[f"{role} server restarted"] = (self.restart_server, sources)
        kinds["stream server restarted, then exporter killed"] = (
            self.restart_server_then_exporter, kinds["stream server restarted"][1])
        return kinds

    def outage(self):
        span = self.random.choices((SHORT, PAST_KEEPALIVE, PAST_GRACE), (6, 2, 1))[0]
        return self.random.uniform(*span)

    def cut(self, span, target):
        self.network.link(f"cut {target[1]}")
        yield self.random.uniform(*span)
        self.network.link(f"restore {target[1]}")

    def shape(self, target):
        key, link = target
        bad, good = {
            "delay": (f"{self.random.uniform(0.05, MAX_DELAY):.3f}s", f"{CALM_DELAY}s"),
            "loss": (f"{self.random.choice((1, 5, 10, 25))}%", "0%"),
            "rate": (f"{self.random.choice((8, 16, 32, 100))}kbit", "unlimited"),
        }[key]
        self.network.link(f"shape {link} {key}={bad}")
        yield self.random.uniform(20, 150)
        self.network.link(f"shape {link} {key}={good}")

    def end(self, process, signal):
        process.signal(signal)
        deadline = now() + 30
        yield 0.001
        while not process.has_ended():
            require(now() < deadline, f"{process.label} does not end")
            yield 0.25

    def restart(self, signal, process):
        yield from self.end(process, signal)
        yield self.random.choice((0, self.outage(), self.outage()))
        process.start()
        # Until it has begun to run, it has no handlers for signals and has opened no devices.
        yield 0.1

    def freeze(self, process):
        process.signal("STOP")
        yield self.outage()
        process.signal("CONT")
        yield 0.1

    def restart_server(self, source):
        """Nobody can count what a server appends and takes away while no exporter runs."""
        process = source.process
        while source.role == "stream" and self.system.exporters[process.node] in self.held:
            yield 1
        yield from self.end(process, "TERM")
        yield self.random.choice((0, self.outage()))
        process.start(f"first={process.log.newest() + 1}")
        yield 1

    def restart_server_then_exporter(self, source):
        """The exporter is left with an ended stream's records, which it cannot send, and dies."""
        link = ("cut", "car hub")
        exporter = self.system.exporters[source.process.node]
        is_ours = link not in self.held
        if is_ours:
            self.held.add(link)
            self.network.link(f"cut {link[1]}")
        yield self.random.uniform(5, 25)
        yield from self.restart_server(source)
        if exporter not in self.held:
            yield from self.holding(exporter, self.restart("KILL", exporter))
        if is_ours:
            self.network.link(f"restore {link[1]}")
            self.held.remove(link)

    def holding(self, target, fault):
        self.held.add(target)
        yield from fault
        self.held.remove(target)

    def start_one(self):
        """The kinds are dealt like cards, so that even a short run has them all."""
        if not self.deck:
            self.deck = self.random.sample(list(self.kinds), len(self.kinds))
        for kind in self.deck:
            fault, targets = self.kinds[kind]
            if free := [target for target in targets if target not in self.held]:
                target = self.random.choice(free)
                self.deck.remove(kind)
                self.counts[kind] += 1
                self.network.note(f"FAULT: {kind}")
                self.advance(self.holding(target, fault(target)))
                return

    def advance(self, generator):
        seconds = next(generator, None)
        if seconds is not None:
            heapq.heappush(self.running, (now() + seconds, next(self.serials), generator))

    def start_many(self, end):
        while now() < end:
            self.start_one()
            yield self.pause()

    def pause(self):
        """Faults come hard upon each other, at any time, or while messages are on their way."""
        if self.random.random() < 0.25:
            return self.random.expovariate(2)
        seconds = self.random.expovariate(1 / MEAN_PAUSE)
        if self.random.random() < 0.3:
            return seconds
        after_tick = self.random.uniform(0, self.random.choice((6 * CALM_DELAY, 2 * MAX_DELAY)))
        return seconds + TICK - (now() + seconds) % TICK + after_tick

    def storm(self, seconds):
        """Starts faults for so long, and returns when all of them are over."""
        self.advance(self.start_many(now() + seconds))
        while self.running:
            time, _, generator = heapq.heappop(self.running)
            self.network.sleep(time - now())
            self.advance(generator)
