#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Modules that keep their devices under a real systemd, in namespaces of its own inside the VM."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path += ["selftests/tools", "selftests/lib/module/counter"]

import scenes
from rig import check, main, output, wait_until
from scenes import C, PYTHON

STORE = "FileDescriptorStoreMax=16"

# An empty $container tells it to disregard the signs of a container among the host's files.
BOOT = """mount -t tmpfs tmpfs /run && exec env -i container= SYSTEMD_GENERATOR_PATH=/none \
    SYSTEMD_UNIT_PATH="$0" /lib/systemd/systemd --unit=try.target"""

UNIT = """[Unit]
DefaultDependencies=no
StartLimitIntervalSec=0
[Service]
Type=notify
ExecStart={system.gate} {command}
Environment={environment}
Restart=on-failure
StandardOutput=append:{system.folder}/log
{lines}
"""


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


class Service(scenes.System):
    def control(self, *arguments):
        return output("nsenter", "-t", self.systemd, "-m", "-p", "systemctl", *arguments,
                      "counter").decode()

    def show(self, name):
        return self.control("show", "--value", "-p", name).strip()

    def pid(self):
        """systemd's own pids are those of its namespace. The last device that is made tells."""
        row = scenes.row("counter/extra")
        return int(row["pid"]) or None if row else None

    def restart(self):
        self.control("restart")

    def stop(self):
        self.control("stop")


@contextlib.contextmanager
def service(command, *lines):
    with tempfile.TemporaryDirectory() as folder:
        system = Service(folder)
        variables = system.environment | {"EMSTAR_ROOT": os.environ["EMSTAR_ROOT"]}
        (system.folder / "try.target").write_text("[Unit]\nAllowIsolate=yes\n")
        (system.folder / "counter.service").write_text(UNIT.format(
            system=system, command=command, lines="\n".join(lines),
            environment=" ".join(f"{name}={text}" for name, text in variables.items())))
        with scenes.running("unshare", "--mount", "--pid", "--cgroup", "--fork", "--kill-child",
                            "--mount-proc", "sh", "-c", BOOT, folder, stdin=subprocess.DEVNULL,
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as starter:
            wait_until(lambda: children(starter.pid))
            system.systemd, = children(starter.pid)
            wait_until(Path(f"/proc/{system.systemd}/root/run/systemd/private").exists)
            system.control("start")
            wait_until(system.pid)
            yield system
            system.stop()
    wait_until(lambda: not scenes.instances())


def a_c_module_restarts_unseen_until_it_is_stopped():
    with service(C, STORE) as system:
        scenes.restart_in_good_order(system, 10)
        check(str(len(scenes.instances())), system.show("NFileDescriptorStore"))
        scenes.stop_ends_the_devices(system)


def a_python_module_restarts_unseen():
    with service(PYTHON, STORE) as system:
        scenes.restart_in_good_order(system, 2)


def a_kill_fails_only_what_was_delivered():
    with service(C, STORE) as system:
        scenes.kill_with_requests_of_each_stage(system)


def no_request_of_a_simple_service_runs_twice():
    with service(C, STORE, "Type=simple") as system:
        scenes.kill_under_load(system, 5)


def a_unit_with_no_store_ends_its_devices():
    with service(C) as system:
        scenes.restart_ends_the_devices(system)
        check(("0", ""), (system.show("NFileDescriptorStore"), system.log()))


if not os.path.exists("/.vm/emstar.ko"):
    sys.exit("this is for the VM only")
main(a_c_module_restarts_unseen_until_it_is_stopped, a_python_module_restarts_unseen,
     a_kill_fails_only_what_was_delivered, no_request_of_a_simple_service_runs_twice,
     a_unit_with_no_store_ends_its_devices)
