#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A person at a terminal does the same with the simulator as without, and sees the same."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import sys
import tempfile
import termios

sys.dont_write_bytecode = True
sys.path.append("selftests/tools")
from rig import PATIENCE, check, run_cases

# A build with sanitizers has no simulator.
PATH = os.path.abspath("build/bin") + ":" + os.environ["PATH"]
PREFIXES = ["", "emstar sim", "emstar sim --virtual-time --seed 1"]


class Terminal:
    """Has a bash, whose prompt is 'outer> '."""

    def __init__(self, folder):
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(folder)
            for number in signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE:
                signal.signal(number, signal.SIG_DFL)
            variables = {"PATH": PATH, "PS1": "outer> ", "TERM": "dumb"}
            os.execvpe("bash", ["bash", "--norc", "+o", "history"], variables)
        self.unread = ""
        self.expect("outer> ")

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, pattern):
        """Returns what came before it."""
        while not (found := re.search(pattern, self.unread)):
            assert select.select([self.fd], [], [], PATIENCE)[0], (pattern, self.unread)
            self.unread += os.read(self.fd, 4096).decode()
        before, self.unread = self.unread[: found.start()], self.unread[found.end():]
        return before

    def enter(self, line, pattern):
        """The pattern must not match the echo of the line."""
        self.type(line + "\n")
        return self.expect(pattern)

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def ends_with(self, status):
        self.expect("outer> ")
        self.enter("echo status=$?", rf"status={status}\r\nouter> ")


@contextlib.contextmanager
def terminal():
    with tempfile.TemporaryDirectory() as folder:
        opened = Terminal(folder)
        try:
            yield opened
        finally:
            os.close(opened.fd)
            os.waitpid(opened.pid, 0)


def each_way(scenario):
    def case():
        for prefix in PREFIXES:
            print(f"# with '{prefix}'")
            with terminal() as opened:
                scenario(opened, prefix)

    case.__name__ = scenario.__name__
    return case


@each_way
def an_interactive_shell_controls_its_jobs(t, sim):
    check(False, "job control" in t.enter(f"PS1=in'ner> ' {sim} bash --norc", "inner> "))
    t.enter("sh -c 'echo $((6 * 7)); exec cat'", "42")
    t.type("\x1a")
    t.expect(r"Stopped[^>]*>?.*\r\ninner> ")
    t.enter("fg", r"cat'\r\n")
    t.enter("word", "word\r\nword\r\n")
    t.type("\x03")
    t.expect("inner> ")
    t.enter("echo status=$?", "status=130")
    t.enter("ecxx\x7f\x7fho $((5 * 5))", "25")
    t.type("exit 5\n")
    t.ends_with(5)


@each_way
def ctrl_c_ends_the_command_and_the_loop_around_it(t, sim):
    t.enter(f"for i in 1 2; do {sim} sh -c 'echo round$0; exec cat' $i; done", "round1")
    t.type("\x03")
    t.ends_with(130)


@each_way
def ctrl_c_reaches_one_that_spins(t, sim):
    t.enter(f"{sim} sh -c 'echo $((6 * 7)); while :; do :; done'", "42")
    t.type("\x03")
    t.ends_with(130)


@each_way
def a_command_may_catch_it(t, sim):
    script = 'trap "echo caught$((6 * 7))" INT; echo $((5 * 5)); cat; read a; exit $a'
    t.enter(f"{sim} sh -c '{script}'", "25")
    t.enter("word", "word\r\nword\r\n")
    t.type("\x03")
    t.expect("caught42")
    t.type("9\n")
    t.ends_with(9)


@each_way
def ctrl_z_stops_it_and_fg_goes_on(t, sim):
    t.enter(f"{sim} tr a-z A-Z", "\n")
    t.enter("one", "ONE")
    t.type("\x1a")
    t.expect(r"Stopped.*\r\nouter> ")
    t.enter("fg", "A-Z\r\n")
    t.enter("two", "TWO")
    t.type("\x04")
    t.ends_with(0)


@each_way
def the_size_and_the_modes_are_the_terminals(t, sim):
    t.resize(31, 99)
    script = "stty size; read a; stty -echo; stty size; read a; stty echo; echo $a$a"
    t.enter(f"{sim} sh -c '[ -t 0 ] && [ -t 1 ] && {script}'", "31 99")
    t.resize(40, 120)
    t.enter("", "40 120\r\n")
    check("", t.enter("secret", "secretsecret"))
    t.ends_with(0)


@each_way
def a_pipeline_shares_the_terminal(t, sim):
    t.enter(f"{sim} sh -c '[ -t 1 ] || echo pipe; head -n 1 /dev/tty' | tr a-z A-Z", "PIPE\r\n")
    check("word\r\n", t.enter("word", "WORD"))
    t.ends_with(0)


@each_way
def what_is_typed_ahead_is_left_for_the_shell(t, sim):
    t.enter(f"{sim} sleep 0.2\necho $((6 * 7))", "42")


@each_way
def a_job_that_reads_in_the_background_stops_and_can_be_killed(t, sim):
    # What is typed ahead stays there for the job to find.
    t.type(f"{sim} cat & until jobs -s | grep -q .; do sleep 0.05; done\n")
    t.enter("kill %1; while kill -0 $! 2>&-; do sleep 0.05; done; echo $((6 * 7))", "42")


def ctrl_z_gets_the_terminal_back_from_a_command_that_has_stopped():
    with terminal() as t:
        tell = "until grep -q stopped /proc/$$/status; do :; done; echo $((6 * 7))"
        t.enter(f"emstar sim sh -c '({tell}) & kill -STOP $$; exit 4'", "42\r")
        t.type("\x1a")
        t.expect(r"Stopped.*\r\nouter> ")
        t.type("fg\n")
        t.ends_with(4)


def with_no_command_it_is_a_shell():
    with terminal() as t:
        t.enter("PS1=in'ner> ' SHELL=/bin/sh emstar sim", "inner> ")
        t.enter("thermometer & emstar wait thermo/temp; emstar ls", r"thermo/temp +status")
        t.type("\x04")
        t.ends_with(0)


run_cases(
    an_interactive_shell_controls_its_jobs,
    ctrl_c_ends_the_command_and_the_loop_around_it,
    ctrl_c_reaches_one_that_spins,
    a_command_may_catch_it,
    ctrl_z_stops_it_and_fg_goes_on,
    the_size_and_the_modes_are_the_terminals,
    a_pipeline_shares_the_terminal,
    what_is_typed_ahead_is_left_for_the_shell,
    a_job_that_reads_in_the_background_stops_and_can_be_killed,
    ctrl_z_gets_the_terminal_back_from_a_command_that_has_stopped,
    with_no_command_it_is_a_shell,
)
