# SPDX-License-Identifier: MIT
"""What watchers, followers and clients share: a client event of the library, and waiting for it.

The library never calls Python here. Ctrl-C would raise its exception inside the callback, where
ctypes drops it along with the data. So a collector keeps what the handlers get.
"""

import asyncio
import ctypes
import errno
import logging
import os
import time
import weakref
from collections.abc import Callable
from typing import Any

from . import _structs as c
from ._errors import Error, check, make_error
from ._library import address_of, c_string, decode, lib
from ._loop import Closable, Loop

log = logging.getLogger("emstar")

Name = str | os.PathLike[str]


def _free(loop: Loop, collector: ctypes.c_void_p) -> None:
    with loop.lock:
        loop.close()
        lib.emstar_collector_free(collector)


class Link(Closable):
    """A connection that waits for its device, and is made again when the server restarts."""

    def __init__(self, name: Name, add: Any, opts: c.Opts) -> None:
        self.name = os.fspath(name)
        self._connected = False
        #: Why the device cannot be opened, while that is so
        self._refusal: tuple[int, str] | None = None
        self._sleepers: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._collector = ctypes.c_void_p()
        self._item = ctypes.POINTER(c.collected)()

        opts.name = c_string(name)
        # The library would log these two as well.
        code = lib.emstar_mount_check(opts.name) if self.name else -errno.EINVAL
        check(code if -code in (errno.ENOTTY, errno.EINVAL) else 0, self.name, c.ACTION_OPEN)
        self._loop = Loop(self.name)
        if lib.emstar_collector_new(ctypes.byref(self._collector)):
            raise MemoryError
        self._free = weakref.finalize(self, _free, self._loop, self._collector)
        self._free.atexit = False
        opts.report, opts.data = address_of(lib.emstar_collect_report), self._collector
        check(add(self._loop.handle, ctypes.byref(opts), ctypes.byref(self._loop.event)),
              self.name, c.ACTION_OPEN)

    def __repr__(self) -> str:
        return f"<emstar.{type(self).__name__} {self.name!r}>"

    def close(self) -> None:
        """Ends the connection. An iteration that is waiting ends too."""
        self._free()

    def _take(self, item: c.collected) -> None:
        raise NotImplementedError

    def _on_connect(self, info: c.dev_info) -> None:
        raise NotImplementedError

    def _on_report(self, report: c.report) -> None:
        message = decode(report.message)
        if report.news == c.LINK_MISSED:
            log.warning("%s", message)
        elif report.news != c.LINK_STALE:
            log.debug("%s", message)
            self._connected = report.news == c.LINK_UP
            self._refusal = (report.error, message) if report.error else None
        if report.news == c.LINK_UP:
            self._on_connect(report.info.contents)

    def _refusal_error(self) -> Error | None:
        return self._refusal and make_error(*self._refusal, self.name)

    def _step(self) -> bool:
        """Runs one round, and takes what it has collected. Returns whether it had any work."""
        with self._loop.lock:
            worked = self._loop.run_once()
            while not self._loop.closed:
                code = lib.emstar_collector_next(self._collector, ctypes.byref(self._item))
                if code == -errno.EAGAIN:
                    break
                if code:
                    raise MemoryError
                item, worked = self._item.contents, True
                if item.report:
                    self._on_report(item.report.contents)
                else:
                    self._take(item)
        return worked

    def _catch_up(self) -> None:
        """Learns what happened while nothing waited. A restart takes a few rounds."""
        for _ in range(8):
            if not self._step():
                break

    def _block_until(self, done: Callable[[], object], timeout: float | None) -> None:
        end = None if timeout is None else time.monotonic() + timeout
        while not done() and not self._loop.closed:
            if self._step():
                continue
            if end is not None and time.monotonic() >= end:
                break
            self._loop.block(None if end is None else max(end - time.monotonic(), 0))

    def _step_and_wake(self) -> None:
        try:
            self._step()
        except Exception as error:
            self._wake(error)
        else:
            self._wake(None)

    def _wake(self, error: Exception | None) -> None:
        for sleeper, done in list(self._sleepers.items()):
            if not sleeper.done() and error:
                sleeper.set_exception(error)
            elif not sleeper.done() and (self._loop.closed or done()):
                sleeper.set_result(None)

    async def _sleep_until(self, done: Callable[[], object], timeout: float | None) -> None:
        if done() or self._loop.closed:
            return
        loop = asyncio.get_running_loop()
        sleeper = loop.create_future()
        timer = None if timeout is None else loop.call_later(timeout, self._expire, sleeper)
        self._sleepers[sleeper] = done
        try:
            with self._loop.driven(loop, self._step_and_wake):
                await sleeper
        finally:
            del self._sleepers[sleeper]
            if timer:
                timer.cancel()

    def _expire(self, sleeper: "asyncio.Future[None]") -> None:
        """Looks once more, because this loop may have been slow, and not the server."""
        self._step_and_wake()
        if not sleeper.done():
            sleeper.set_result(None)
