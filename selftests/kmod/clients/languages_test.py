#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The clients of docs/languages.md, each in every job, and what buffered readers do to a file."""

import contextlib
import functools
import os
import select
import signal
import subprocess
import sys
import tempfile

sys.dont_write_bytecode = True
sys.path.append("selftests/tools")
from rig import PATIENCE, check, main, output, path, serve, value, wait_until

CLIENTS = {
    "sh": ["sh", "selftests/kmod/clients/client.sh"],
    "bash": ["bash", "selftests/kmod/clients/client.sh"],
    "python": ["selftests/kmod/clients/client.py"],
    "perl": ["selftests/kmod/clients/client.pl"],
    "go": ["build/selftests/kmod/clients/client-go"],
    "c": ["build/selftests/kmod/clients/client-c"],
}
LONG = b"x" * 20000 + b"\n"
LINES = [b"line %d of many\n" % number for number in range(2000)]


def run(client, verb, name, *text):
    command = [*client, verb, path(name), *text]
    return subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command, bufsize=0, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def following(client, verb, name):
    return started([*client, verb, path(name)], stdout=subprocess.PIPE)


def expect_output(process, expected):
    got = b""
    while len(got) < len(expected) and select.select([process.stdout], [], [], PATIENCE)[0]:
        if not (more := process.stdout.read(len(expected) - len(got))):
            break
        got += more
    check(expected, got)


@contextlib.contextmanager
def stream_of_lines(name):
    with serve("stream", name, "--writable") as server, open(path(name), "rb") as reader:
        server.stdin.write(b"".join(LINES))
        check(LINES, [reader.readline() for _ in LINES])
        yield server


def reads_a_status(client):
    with serve("status", "read") as server:
        server.stdin.write(LONG)
        wait_until(lambda: value("read"))
        check(LONG, run(client, "get", "read").stdout)


def follows_a_status(client):
    with serve("status", "followed") as server:
        server.stdin.write(b"20\n")
        wait_until(lambda: value("followed"))
        with following(client, "follow_status", "followed") as reader:
            expect_output(reader, b"20\n")
            for line in b"21\n", LONG, b"2\n":
                server.stdin.write(line)
                expect_output(reader, line)


def follows_a_stream(client):
    early = b"".join(LINES[:300])
    with serve("stream", "records") as server:
        server.stdin.write(early)
        with following(client, "follow_stream", "records") as reader:
            expect_output(reader, early)
            for line in b"later\n", LONG:
                server.stdin.write(line)
                expect_output(reader, line)


@contextlib.contextmanager
def heater():
    """Its target is an option that takes 5 to 30."""
    with tempfile.TemporaryDirectory() as state, started(
        ["heater"], env={**os.environ, "STATE_DIRECTORY": state}, stderr=subprocess.DEVNULL
    ):
        wait_until(lambda: os.path.exists(path("heater/target")))
        yield


def writes_an_option_and_sees_a_refusal(client):
    with heater():
        check(0, run(client, "put", "heater/target", "21").returncode)
        check(b"21\n", value("heater/target"))
        check(True, run(client, "put", "heater/target", "99").returncode > 0)
        check(b"21\n", value("heater/target"))


def makes_a_call_and_sees_a_refusal(client):
    script = 'read -r word; [ "$word" = hello ] && printf "%s\\n" HELLO AGAIN'
    with serve("request", "shout", "--timeout", "1m", "--", "sh", "-c", script):
        done = run(client, "call", "shout", "hello")
        check((0, b"HELLO\nAGAIN\n"), (done.returncode, done.stdout))
        check(True, run(client, "call", "shout", "bye").returncode > 0)


def each_write_of_go_is_applied_when_it_returns():
    with serve("status", "go", "--writable"):
        for number in range(20):
            check(0, run(CLIENTS["go"], "put", "go", str(number)).returncode)
            check(b"%d\n" % number, value("go"))


def a_line_end_completes_a_value_an_option_or_a_request():
    def write_apart(name, text):
        with open(path(name), "r+b", buffering=0) as device:
            device.write(text)
            device.write(b"\n")
            return device.read()

    with serve("status", "apart", "--writable"):
        check(b"21\n", write_apart("apart", b"21"))
    with serve("request", "shout", "--timeout", "1m", "--", "tr", "a-z", "A-Z"):
        check(b"HI", write_apart("shout", b"hi"))
    with heater():
        check(b"22\n", write_apart("heater/target", b"22"))


def python_reads_writes_and_seeks_a_stream():
    with stream_of_lines("both") as server:
        with open(path("both"), "r+b") as stream:
            for number in range(3):
                check(LINES[number], stream.readline())
                stream.write(b"written\n")
                stream.flush()
        for mode in "w", "a", "a+":
            with open(path("both"), mode) as stream:
                print(mode, file=stream)
        with open(path("both"), "rb") as stream:
            stream.seek(0, os.SEEK_END)
            server.stdin.write(b"new\n")
            check(b"new\n", stream.readline())
            stream.seek(0)
            check(LINES[0], stream.readline())


def perl_reads_on_after_a_write_and_a_child():
    script = """open my $f, '+<', shift or die $!;
        for (1 .. 3) { print scalar <$f>; print $f "written\\n"; system 'true' }"""
    with stream_of_lines("perl"):
        check(b"".join(LINES[:3]), output("perl", "-e", script, path("perl")))


def programs_that_share_a_stream_take_only_their_lines():
    script = 'exec <"$0"; read -r a; echo "$a"; head -n 700; sed 1q; read -r a; echo "$a"'
    with stream_of_lines("shared"):
        for shell in "sh", "bash":
            check(b"".join(LINES[:703]), output(shell, "-ec", script, path("shared")))


def named(job, language):
    case = functools.partial(job, CLIENTS[language])
    case.__name__ = f"{language}_{job.__name__}"
    return case


JOBS = (
    reads_a_status,
    follows_a_status,
    follows_a_stream,
    writes_an_option_and_sees_a_refusal,
    makes_a_call_and_sees_a_refusal,
)

main(
    *(named(job, language) for language in CLIENTS for job in JOBS),
    each_write_of_go_is_applied_when_it_returns,
    a_line_end_completes_a_value_an_option_or_a_request,
    python_reads_writes_and_seeks_a_stream,
    perl_reads_on_after_a_write_and_a_child,
    programs_that_share_a_stream_take_only_their_lines,
)
