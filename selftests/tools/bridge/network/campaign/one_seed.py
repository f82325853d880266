# SPDX-License-Identifier: MIT
"""usage, inside a simulation: one_seed.py SEED SECONDS FOLDER

Runs storms of faults with calms between them, and prints the totals as JSON. After a failure it
says what is wrong, and copies the logs to FOLDER."""

import json
import os
import random
import shutil
import sys

sys.path.append(os.path.dirname(sys.path[0]))
from checks import require
from faults import Faults
from network import FOLDER, Network, now
from system import System

# In seconds
STORM = (100, 400)
RECOVERY = 90
CALM = (60, 300)


def run(network, seed, seconds):
    chooser = random.Random(seed)
    system = System(network, persistent=seed % 2 == 0)
    faults = Faults(system, chooser)
    calms = []
    network.sleep(chooser.uniform(0, 10))
    while now() < seconds or len(faults.counts) < len(faults.kinds):
        faults.storm(chooser.uniform(*STORM))
        network.note("all faults are over")
        network.sleep(RECOVERY)
        network.note("a calm begins")
        start = now()
        network.sleep(chooser.uniform(*CALM))
        calms.append((start, now()))
    system.finish()
    totals = system.check(calms)
    require(totals["records lost"], "no record was lost, so the counting of losses is untested")
    return {"seconds": now(), "totals": totals, "faults": faults.counts}


def main():
    network = Network()
    try:
        print(json.dumps(run(network, int(sys.argv[1]), float(sys.argv[2]))))
    except AssertionError as failure:
        network.note(f"FAILED: {failure}")
        network.events.flush()
        shutil.copytree(FOLDER, sys.argv[3], copy_function=shutil.copyfile)
        sys.exit(str(failure))
    finally:
        network.close()


main()
