#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The command with what surrounds it: JSON parsers, Graphviz, terminals and supervisors."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys

sys.dont_write_bytecode = True
sys.path.append("selftests/tools")
from rig import PATIENCE, check, main, output, path, serve, value, wait_until

ODD = os.fsdecode('a "b" \\n %s &lt; é'.encode() + b"\xff")
ODD_IN_JSON = 'a "b" \\n %s &lt; é\ufffd'


def emstar(*arguments):
    return output("emstar", *arguments).decode()


def odd_names_stay_text():
    with serve("status", ODD) as server, open(path(ODD)), open(path(ODD)):
        (row,) = json.loads(emstar("ls", "--json"))
        check((ODD_IN_JSON, "status", server.pid), (row["name"], row["kind"], row["pid"]))
        check((2, False, None), (row["clients"], row["passive"], row["type"]))

        graph = json.loads(emstar("graph", "--json"))
        edge = {"from": os.getpid(), "to": server.pid, "device": ODD_IN_JSON}
        check([{**edge, "connections": 2, "passive": False, "for_child": False}], graph["edges"])
        owner = {"pid": server.pid, "comm": "emstar", "module": ODD_IN_JSON}
        owner["devices"] = [ODD_IN_JSON]
        check([owner], [each for each in graph["processes"] if each["devices"]])

        label = r'"a \"b\" \\n %s &amp;lt; é\\xff"'
        assert f"\t{os.getpid()} -> {server.pid} [label={label}];\n" in emstar("graph", "--dot")
        for verb in "ls", "graph":
            assert r'a "b" \n %s &lt; é\xff ' in emstar(verb)


def odd_names_stay_text_in_a_refusal():
    command = ["emstar", "serve", "status", ODD, "--connect", ODD]
    output("mount", "-t", "emstar", "emstar", path(""))
    try:
        check(1, subprocess.run(command, capture_output=True, timeout=PATIENCE).returncode)
        (refusal,) = json.loads(emstar("graph", "--json"))["refusals"]
        (edge,) = refusal["cycle"]
        check([ODD_IN_JSON] * 3, [refusal["device"], edge["module"], edge["device"]])
        caption = emstar("graph", "--dot").split("label=")[-1].replace("\\l", " ")
        assert r'cycle: a \"b\" \\n %s &amp;lt; é\\xff -> a ' in caption, caption
        for verb in ["graph"], ["top", "-n", "1", "-i", "1ms"]:
            assert r'a "b" \n %s &lt; é\xff only reads a "b" ' in emstar(*verb)
    finally:
        output("umount", path(""))


def the_tools_that_observe_are_passive():
    with (
        serve("status", "value"),
        serve("stream", "records"),
        subprocess.Popen(["emstar", "watch", "value", "records"]) as watcher,
    ):
        try:
            wait_until(lambda: len(json.loads(emstar("graph", "--json"))["edges"]) == 2)
            assert all(edge["passive"] for edge in json.loads(emstar("graph", "--json"))["edges"])
        finally:
            watcher.kill()


def any_value_is_exact_or_valid_json():
    valid = '"\\\t\0\x1b%n/é€😀\U0010ffff'
    # An overlong form, a surrogate, a code past the last, a lone tail, and one that is cut short
    invalid = b"\xc0\x80" b"\xed\xa0\x80" b"\xf4\x90\x80\x80" b"\x80" b"\xe2\x82"
    line = valid.encode() + invalid + b"\n"
    with serve("status", "bytes") as server:
        server.stdin.write(line)
        wait_until(lambda: value("bytes"))
        check(line, output("emstar", "get", "bytes"))
        text = json.loads(emstar("get", "--json", "bytes"))["value"]
        check(valid + "\ufffd" * len(invalid), text)


def a_terminal_is_read_only_in_the_foreground():
    script = (
        'emstar serve status typed & read -r line; echo "shell got $line, $(jobs -s | wc -l)"; fg'
    )
    shell, terminal = pty.fork()
    if not shell:
        os.execvp("bash", ["bash", "-mc", script])

    with open(terminal, "r+b", buffering=0) as keyboard:
        signal.alarm(PATIENCE)
        wait_until(lambda: os.path.exists(path("typed")))
        keyboard.write(b"first\n")
        while not (line := keyboard.readline()).startswith(b"shell got"):
            pass
        check(b"shell got first, 0\r\n", line)
        check(b"", value("typed"))

        keyboard.write(b"second\n")
        wait_until(lambda: value("typed") == b"second\n")
        keyboard.write(b"\x03")
        wait_until(lambda: not os.path.exists(path("typed")))
        signal.alarm(0)
    os.waitpid(shell, 0)


def servers_say_that_they_are_ready_unless_they_are_refused():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind("")
        supervisor.settimeout(PATIENCE)
        env = {**os.environ, "NOTIFY_SOCKET": "@" + supervisor.getsockname()[1:].decode()}

        for arguments in ("status", "a", "-c", "b", "-c", "c"), ("request", "a", "--", "cat"):
            with serve(*arguments, env=env, stderr=subprocess.DEVNULL):
                check(b"READY=1", supervisor.recv(64).strip())

        command = ["emstar", "serve", "status", "a", "-c", "b", "-c", "a"]
        check(1, subprocess.run(command, env=env, input=b"", capture_output=True).returncode)
        supervisor.setblocking(False)
        try:
            raise AssertionError(f"got {supervisor.recv(64)!r}")
        except BlockingIOError:
            pass


main(
    odd_names_stay_text,
    odd_names_stay_text_in_a_refusal,
    the_tools_that_observe_are_passive,
    any_value_is_exact_or_valid_json,
    a_terminal_is_read_only_in_the_foreground,
    servers_say_that_they_are_ready_unless_they_are_refused,
)
