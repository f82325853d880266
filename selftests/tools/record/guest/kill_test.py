#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Recorders are killed at random moments.

Time is counted in steps of the producer, which sleeps between them. So a machine that stands still
for a while fails nothing.
"""

import os
import random
import subprocess
import sys
import time

sys.dont_write_bytecode = True
from recordings import Count, main, printed, run
from rig import check

import emstar

KILLS = 100
STEPS_PER_SECOND = 100
STEPS_PER_START = 8
SEED = int(os.environ.get("SEED", "1"))


class Recorder:
    def __init__(self, number, life):
        self.ring = ["--max-size", "256k"] if number % 4 == 0 else []
        self.file = f"{number}.mcap"
        self.life = life
        self.first_step = self.last_step = None
        self.process = subprocess.Popen(["emstar", "record", "-qo", self.file, *self.ring])

    def has_started(self):
        return any(name.split(".")[0] == self.file.split(".")[0] and os.path.getsize(name)
                   for name in os.listdir() if not name.startswith("."))

    def step(self, step, chance):
        if self.first_step is None and self.has_started():
            self.first_step = step
        if self.first_step is not None and step >= self.first_step + self.life:
            time.sleep(chance.random() / STEPS_PER_SECOND)
            self.process.kill()
            check(-9, self.process.wait())
            self.last_step = step


def produce_and_kill(stream, status, camera):
    chance = random.Random(SEED)
    recorders = []
    step = 0
    while len(recorders) < KILLS or any(r.last_step is None for r in recorders):
        step += 1
        stream.append(Count(step))
        status.publish(step)
        with camera.borrow() as loan:
            loan.data[:] = os.urandom(len(loan.data))
            loan.publish(Count(step))
        if step % STEPS_PER_START == 0 and len(recorders) < KILLS:
            recorders.append(Recorder(len(recorders), chance.randrange(5 * STEPS_PER_SECOND // 2)))
        for recorder in recorders:
            if recorder.last_step is None:
                recorder.step(step, chance)
        time.sleep(1 / STEPS_PER_SECOND)
    return recorders


def check_file(recorder):
    """Returns how many steps it lacks at its end."""
    lines = printed(recorder.file)
    steps = {name: [] for name in ("stream", "status", "camera")}
    for line in lines:
        if "sequence" in line:
            steps[line["name"]].append(line["fields"]["n"] if "fields" in line
                                       else int(line["value"]))
    records = steps["stream"]
    check(list(range(records[0], records[-1] + 1)) if records else [], records)
    assert recorder.ring or "is cut off" in run("replay", "--list", recorder.file).stderr
    return max(recorder.last_step - max(each, default=recorder.first_step)
               for each in steps.values())


def each_file_is_readable_up_to_its_last_second():
    with (emstar.Stream("stream", Count) as stream, emstar.Status("status", 0) as status,
          emstar.FrameServer("camera", Count, max_size=1024) as camera):
        recorders = produce_and_kill(stream, status, camera)
    lacking = max(map(check_file, recorders))
    print(f"# the worst of {len(recorders)} files lacks {lacking} steps of 10 ms")
    assert lacking <= STEPS_PER_SECOND
    assert sum(r.life > STEPS_PER_SECOND for r in recorders) > KILLS // 3


main(each_file_is_readable_up_to_its_last_second)
