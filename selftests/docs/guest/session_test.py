#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The manual's commands that need the module do what it shows."""

import sys

sys.dont_write_bytecode = True
sys.path.append("selftests/docs")
import manual
import session

manual.main(session.cases("vm"))
