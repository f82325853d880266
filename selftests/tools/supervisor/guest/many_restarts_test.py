#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Plain writers and `cat` notice nothing while a module that keeps its devices is restarted."""

import sys

sys.dont_write_bytecode = True
sys.path += ["selftests/tools", "selftests/lib/module/counter"]

import scenes
from rig import main
from scenes import PYTHON
from supervised import supervise


def a_c_module_restarts_a_thousand_times_unseen():
    with supervise() as system:
        scenes.restart_in_good_order(system, 1000)


def a_python_module_restarts_unseen():
    with supervise(PYTHON) as system:
        scenes.restart_in_good_order(system, 20)


main(a_c_module_restarts_a_thousand_times_unseen, a_python_module_restarts_unseen)
