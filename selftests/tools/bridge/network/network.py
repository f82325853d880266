# SPDX-License-Identifier: MIT
"""Three simulated nodes on virtual time, with a broker on the node "hub"."""

import functools
import os
import select
import shutil
import signal
import subprocess
import sys
import time

from checks import Log, require

NODES = ("car", "hub", "home")
WORKLOAD = "build/selftests/tools/bridge/network/workload"
FOLDER = "/tmp/bridge-network"  # in the simulator's scratch space
EPOCH = 1893456000  # when a seeded simulation begins
HEADERS = 66  # bytes of Ethernet, IP and TCP
REAL_PATIENCE = 240


def now():
    """On the clock of the workload's logs."""
    return time.time() - EPOCH


class Process:
    """A program on a node, which can be started again. Its output is in .log."""

    def __init__(self, network, node, label, command):
        self.network, self.node, self.label, self.command = network, node, label, command
        self.log = Log(f"{FOLDER}/{label.replace('/', '-').replace(' ', '.')}.log", label)
        self.child = None
        self.is_ending = False
        network.processes.append(self)

    def start(self, *more):
        clock = self.network.clocks.get(self.node)
        shift = ["unshare", "--time", f"--monotonic={clock}", f"--boottime={clock}"]
        command = ["emstar", "on", self.node, *(shift if clock else []), *self.command, *more]
        self.network.note(f"start {self.label}")
        with open(self.log.path, "ab") as log:
            self.child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                          stderr=subprocess.PIPE)
        self.network.messages[self.child.stderr] = self
        self.is_ending = False
        return self

    def signal(self, name):
        self.network.note(f"SIG{name} to {self.label}")
        self.is_ending |= name in ("TERM", "KILL")
        self.child.send_signal(getattr(signal, f"SIG{name}"))

    def has_ended(self):
        status = self.child.poll()
        require(status in (None, 0, -signal.SIGKILL), f"{self.label} ended with status {status}")
        return status is not None

    def stop(self, name="TERM"):
        self.signal(name)
        self.network.wait_until(self.has_ended, 30, f"the end of {self.label}")


class Network:
    """What the programs say on standard error goes to the log of events, with the time."""

    def __init__(self):
        os.makedirs(FOLDER)
        self.events = open(f"{FOLDER}/events", "w")
        self.clocks = {}  # the seconds by which a node's new processes are ahead
        self.messages = {}  # each open pipe's process
        self.processes = []

    def note(self, text):
        print(f"{now():.3f} {text}", file=self.events)

    def sleep(self, seconds):
        end = now() + seconds
        while (left := end - now()) > 1e-6:
            for pipe in select.select(list(self.messages), [], [], left)[0]:
                self.take_messages(pipe)

    def take_messages(self, pipe):
        process = self.messages[pipe]
        text = os.read(pipe.fileno(), 65536)
        for line in text.decode(errors="replace").splitlines():
            self.note(f"    {process.label}: {line}")
        if not text:
            del self.messages[pipe]
            pipe.close()
            is_old = pipe is not process.child.stderr
            require(is_old or process.is_ending, f"{process.label} ended by itself")

    def wait_until(self, condition, seconds, what):
        end = now() + seconds
        step = 0.01
        while not condition():
            require(now() < end, f"waited {seconds} s for {what}")
            self.sleep(step)
            step = min(2 * step, 0.5)

    def link(self, command):
        """Takes a command of sim/control."""
        self.note(command)
        with open("/dev/emstar/sim/control", "w") as control:
            control.write(command + "\n")

    def cut(self, node, seconds):
        self.link(f"cut {node}")
        self.sleep(seconds)
        self.link(f"restore {node}")

    def output(self, node, *command):
        return subprocess.run(["emstar", "on", node, *command], stdout=subprocess.PIPE, text=True,
                              check=True).stdout

    def traffic(self, node):
        """The bytes that the node has received and sent, without the packets' headers."""
        files = [f"/sys/class/net/eth0/statistics/{way}_{unit}"
                 for way in ("rx", "tx") for unit in ("bytes", "packets")]
        counts = [int(count) for count in self.output(node, "cat", *files).split()]
        return counts[0] - HEADERS * counts[1], counts[2] - HEADERS * counts[3]

    def broker(self, persistent=False, topics=None):
        """With `topics`, it allows only those that have one of these first levels."""
        settings = ["listener 1883", "allow_anonymous true", "user root"]
        if persistent:
            settings += ["persistence true", f"persistence_location {FOLDER}/",
                         "autosave_interval 60"]
        if topics:
            with open(f"{FOLDER}/rules", "w") as rules:
                rules.writelines(f"topic readwrite {level}/#\n" for level in topics)
            settings.append(f"acl_file {rules.name}")
        with open(f"{FOLDER}/broker.conf", "w") as file:
            print(*settings, sep="\n", file=file)
        program = os.environ.get("MOSQUITTO") or "mosquitto"
        broker = Process(self, "hub", "broker", [program, "-c", file.name]).start()
        self.sleep(0.1)
        return broker

    def exporter(self, node="car", *options):
        """Returns once it runs, so that all the records of a later stream are exported."""
        command = ["emstar", "bridge", "export", "--broker", "hub", "--node", node, *options,
                   "--allow-calls", "echo", "data", "echo"]
        exporter = Process(self, node, f"{node} export", command).start()
        self.sleep(0.1)
        return exporter

    def importer(self, node="home", source="car", *options):
        command = ["emstar", "bridge", "import", "--broker", "hub", "--node", source, *options]
        return Process(self, node, f"{node} import {source}", command).start()

    def workload(self, node, role, device, **options):
        command = [WORKLOAD, role, device, *(f"{key}={value}" for key, value in options.items())]
        return Process(self, node, f"{node} {role} {device}", command).start()

    def close(self):
        for process in self.processes:
            process.child.kill()
        self.events.close()


def simulate(seed, *command, timeout=REAL_PATIENCE):
    """Runs the command in a simulation of its own. A build with sanitizers has no simulator."""
    path = f"{os.path.abspath('build/bin')}:{os.environ['PATH']}:/usr/sbin"
    simulator = [shutil.which("emstar", path=path), "sim", "--root", "--virtual-time",
                 "--seed", str(seed), "--nodes", ",".join(NODES)]
    return subprocess.run([*simulator, "--", sys.executable, "-BS", *command], text=True,
                          env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL,
                          capture_output=True, timeout=timeout)


def last_events(count):
    with open(f"{FOLDER}/events") as events:
        return "".join(events.readlines()[-count:])


def run_inside(case):
    network = Network()
    try:
        case(network)
    except Exception:
        network.events.flush()
        print(last_events(60), end="")
        raise
    finally:
        network.close()


def in_simulation(case):
    @functools.wraps(case)
    def run():
        result = simulate(os.environ.get("SEED", 1), sys.argv[0], "--inside", case.__name__)
        for line in (result.stdout + result.stderr).splitlines():
            print("#", line)
        require(result.returncode == 0, f"the simulation ended with status {result.returncode}")

    return run


def main(*cases):
    """Runs each case, or those that $TAP_ONLY names, with a Network of its own."""
    by_name = {case.__name__: case for case in cases}
    if sys.argv[1:2] == ["--inside"]:
        run_inside(by_name[sys.argv[2]])
        return
    sys.path.append("selftests/tools")
    from rig import run_cases

    names = os.environ.get("TAP_ONLY", "").split() or by_name
    run_cases(*(in_simulation(by_name[name]) for name in names))
