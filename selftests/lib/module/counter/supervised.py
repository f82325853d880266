# SPDX-License-Identifier: MIT
"""The counter under `emstar run`."""

import contextlib
import os
import subprocess
import tempfile

import scenes
from rig import check, path, value, wait_until
from scenes import C, instances

KEEP = "keep-devices = yes\n"


class Supervised(scenes.System):
    def configure(self, command, keys=KEEP):
        (self.folder / "system.ini").write_text(f"[counter]\nexec = {self.gate} {command}\n{keys}")

    def pid(self):
        _, state, pid = value("run/status").splitlines()[1].split()[:3]
        return int(pid) if state == b"ready" else None

    def tell(self, command):
        with open(path("run/control"), "w") as control:
            print(command, file=control)

    def restart(self):
        self.tell("restart counter")

    def stop(self):
        self.tell("stop counter")

    def upgrade(self, command):
        self.configure(command)
        with self.replacing():
            self.tell("reload")


@contextlib.contextmanager
def supervise(command=C, keys=KEEP):
    with tempfile.TemporaryDirectory() as folder:
        system = Supervised(folder)
        system.configure(command, keys)
        with (system.folder / "log").open("w") as log, subprocess.Popen(
                ["emstar", "run", system.folder / "system.ini"], stderr=log, stdout=log,
                env=os.environ | system.environment) as supervisor:
            try:
                wait_until(lambda: os.path.exists(path("run/control")) and system.pid())
                yield system
            except Exception:
                print(*("# " + line for line in system.log().splitlines()[-20:]), sep="\n")
                raise
            finally:
                supervisor.terminate()
    check({}, instances())
