# SPDX-License-Identifier: MIT
"""Drives a loop of the library, from asyncio or by blocking."""

import asyncio
import contextlib
import ctypes
import os
import select
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from . import _structs as c
from ._errors import make_error
from ._library import lib

_Self = TypeVar("_Self", bound="Closable")


class Closable:
    """Works in `with` and `async with`, and is closed when it is collected."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self: _Self) -> _Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


def running_loop(what: str) -> asyncio.AbstractEventLoop:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError(f"{what} is served by asyncio; make it in a coroutine, such as the one "
                           "that emstar.run() or asyncio.run() runs") from None


class Loop:
    """A struct emstar_loop with one event. It runs only while something waits for it.

    The library's objects are for one thread at a time, so hold `lock` to use them. The loop is
    freed only when nothing waits for its fd, so close() may come from anywhere.
    """

    def __init__(self, name: str) -> None:
        self.lock = threading.RLock()
        self.closed = False
        self.handle = ctypes.c_void_p()
        #: The library sets this reference to NULL when the event ends.
        self.event = ctypes.c_void_p()
        self._users = 0
        self._readers = 0
        self._pid = os.getpid()
        # io_uring is no gain for a loop that another one polls, and a wheel's library lacks it.
        code = lib.emstar_loop_new(ctypes.byref(c.loop_opts(backend=b"epoll")),
                                   ctypes.byref(self.handle))
        self._fd = code or lib.emstar_loop_get_fd(self.handle)
        if self._fd < 0:
            raise make_error(self._fd, f"cannot use {name}: {os.strerror(-self._fd)}", name)
        self._poll = select.poll()
        self._poll.register(self._fd, select.POLLIN)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            lib.emstar_event_destroy(self.event)
            if self._users and self._pid == os.getpid():
                # This makes the fd readable, which wakes those who wait.
                lib.emstar_loop_quit(self.handle, 0)
            else:
                lib.emstar_loop_free(self.handle)
                self.handle.value = None

    def _enter(self) -> None:
        with self.lock:
            self._users += 1

    def _leave(self) -> None:
        with self.lock:
            self._users -= 1
            if self.closed:
                self.close()

    def run_once(self) -> bool:
        """Runs one round without waiting, and returns whether it had any work."""
        self._enter()
        try:
            with self.lock:
                served = 0 if self.closed else lib.emstar_loop_run_once(self.handle, 0)
        finally:
            self._leave()
        if served < 0:
            forked = self._pid != os.getpid()
            raise make_error(served, "it was opened before this process was forked; open it again"
                             if forked else os.strerror(-served), "")
        return bool(served)

    def block(self, seconds: float | None) -> None:
        """Sleeps until there is work. A signal's handler runs meanwhile, and may raise."""
        self._enter()
        try:
            if not self.closed:
                self._poll.poll(None if seconds is None else min(seconds, 3600) * 1000)
        finally:
            self._leave()

    @contextlib.contextmanager
    def driven(self, loop: asyncio.AbstractEventLoop, step: Callable[[], object]) -> Iterator[None]:
        """Has asyncio call `step` whenever there is work. Uses of this may overlap."""
        if self.closed:
            raise ValueError("it has been closed")
        self._enter()
        if not self._readers:
            loop.add_reader(self._fd, step)
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            if not self._readers and self._pid == os.getpid():
                loop.remove_reader(self._fd)
            self._leave()
