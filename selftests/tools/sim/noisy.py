#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A client of the thermostat that prints all that differs from one real run to the next."""

import os
import random
import sys
import time
import uuid

for _ in range(10):
    time.sleep(random.random())
    with open("/dev/emstar/thermostat/set", "r+") as device:
        print(random.uniform(5, 30), file=device, flush=True)
        reply = device.read().strip()
    print("python", sys.argv[1], os.getpid(), time.time_ns(), time.monotonic_ns(), hash("text"),
          id(reply), uuid.uuid4(), reply, flush=True)
