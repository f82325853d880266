# SPDX-License-Identifier: MIT
"""Reading statuses and streams: get(), watch(), mapped() and follow()."""

import asyncio
import collections
import contextlib
import ctypes
import dataclasses
import errno
import functools
import os
import time
import warnings
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar, overload

from . import _structs as c
from ._codec import (BYTES_TAG, TEXT_DECODERS, Decoder, HasField, Structure, as_is, part_of,
                     schema_of, structure_of, type_of)
from ._errors import Error, SchemaError, Stale, Timeout, check, make_error
from ._library import address_of, bytes_of, c_string, decode, duration, in_range, lib
from ._link import Link, Name, end_after, log
from ._loop import in_module

T = TypeVar("T")

# The seconds for which `async for` may work on a backlog before other tasks get a turn
_TURN = 0.002


def _refuse_as_text(data: bytes) -> str:
    raise make_error(-errno.EPROTOTYPE, "these are structures and not text; read them with no "
                     "type", "", SchemaError)


class _View:
    """How the data of a device is to be read, given the type that the caller asked for."""

    def __init__(self, cls: Any, passive: bool, flags: int = 0) -> None:
        self._cls = cls
        self._own = None if cls in TEXT_DECODERS else type_of(cls)
        flags |= c.CLIENT_PASSIVE * bool(passive) | c.CLIENT_ANY_SCHEMA * (cls is None)
        self.opts = {
            "type": b"" if cls is bytes else None,
            "schema": schema_of(self._own),
            "flags": flags,
        }

    def structure(self, info: c.dev_info) -> Structure | None:
        return structure_of(self._own, self._cls is None and info.schema)

    def decoder(self, info: c.dev_info, has_field: HasField) -> Decoder:
        if structure := self.structure(info):
            return structure.decoder(has_field)
        if self._cls in TEXT_DECODERS:
            is_typed = info.schema and info.kind in (c.STREAM, c.FRAMES)
            return _refuse_as_text if is_typed else TEXT_DECODERS[self._cls]
        if self._cls is bytes or info.type == BYTES_TAG or (info.type and info.kind == c.STREAM):
            return as_is
        if info.kind == c.FRAMES:
            return as_is
        types = {"integer": int, "real": float, "boolean": bool}
        return TEXT_DECODERS[types.get(part_of(info, "option", {}).get("type"), str)]


def _read_newest(client: ctypes.c_void_p, name: str, kind: int) -> bytes:
    item = ctypes.POINTER(c.value)()
    if kind == c.FRAMES:
        raise make_error(-errno.EMEDIUMTYPE, f"cannot get {name}: it is a frame device; read it "
                         "with emstar.frames()", name)
    if kind == c.STREAM:
        code = lib.emstar_client_seek(client, 1) or lib.emstar_client_next_record(
            client, ctypes.byref(item))
    else:
        code = lib.emstar_client_get_value(client, ctypes.byref(item))
    check(-errno.ENODATA if code == -errno.EAGAIN else code, name, c.ACTION_READ)
    return bytes_of(item.contents)


@overload
def get(name: Name, type: type[T]) -> T: ...
@overload
def get(name: Name, type: None = None) -> Any: ...


def get(name: Name, type: Any = None) -> Any:
    """Returns the value of a status, or the last record of a stream. It never waits.

    `type` is a dataclass, bytes, or for text str, int, float or bool. By default a device with a
    schema gives an object with its fields, an option its value, and text loses its final newline.
    """
    name = os.fspath(name)
    view = _View(type, passive=True)
    opts = c.client_opts(name=c_string(name), **view.opts)
    client = ctypes.c_void_p()
    try:
        code = lib.emstar_client_open(ctypes.byref(opts), ctypes.byref(client))
        check(code, name, c.ACTION_OPEN, client=ctypes.pointer(opts))
        info = lib.emstar_client_get_info(client).contents
        decoder = view.decoder(info, functools.partial(lib.emstar_client_has_field, client))
        return decoder(_read_newest(client, name, info.kind))
    finally:
        lib.emstar_client_close(client)


def _warn_if_in_module() -> None:
    with contextlib.suppress(RuntimeError):
        if in_module.get() and asyncio.get_running_loop():
            warnings.warn("'for' blocks the whole module; write 'async for'", stacklevel=3)


class _Reader(Link, Generic[T]):
    """One thread or task at a time iterates. Any other may use the rest meanwhile."""

    _NOUN = ""

    def __init__(self, name: Name, add: Any, opts: c.Opts, view: _View,
                 timeout: float | None) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"a timeout cannot be {timeout}")
        #: The number of the last value or record that was returned
        self.sequence = 0
        #: Its time, in seconds on the clock of time.monotonic()
        self.time = 0.0
        self._view = view
        self._timeout = timeout
        self._turn_end = 0.0
        #: What the next steps of the iteration give, raise or call
        self._queue: collections.deque[Any] = collections.deque()
        super().__init__(name, add, opts)

    def _on_report(self, report: c.report) -> None:
        super()._on_report(report)
        if report.news == c.LINK_STALE:
            self._queue.append(make_error(-errno.ETIME, decode(report.message), self.name, Stale))
        elif report.error:
            self._queue.append(self._refusal_error())

    def _has_next(self) -> bool:
        return bool(self._queue)

    def _is_item_next(self, stop: type[Exception]) -> bool:
        """After a wait, deals with what is first in the queue, unless that is data."""
        if self._loop.closed:
            raise stop
        if not self._queue:
            cause = "" if self._connected else "; start its server, or see 'emstar ls'"
            raise self._refusal_error() or make_error(
                -errno.ETIME, f"{self.name}: no {self._NOUN} for {self._timeout} s{cause}",
                self.name, Timeout)
        if isinstance(self._queue[0], Error):
            raise self._queue.popleft()
        if not callable(self._queue[0]):
            return True
        self._queue.popleft()()
        return False

    def _refresh(self) -> None:
        """Brings up to date what was queued before this step."""

    def _block_for_next(self, end: float | None) -> None:
        self._in_turn(end, lambda: self._block_until(self._has_next, end))

    async def _sleep_for_next(self, end: float | None) -> None:
        await self._sleep_until(self._has_next, end)

    def _block_for_item(self) -> None:
        end = end_after(self._timeout)
        self._refresh()
        while True:
            if not self._queue:
                self._block_for_next(end)
            if self._is_item_next(StopIteration):
                return

    async def _sleep_for_item(self) -> None:
        if self._queue and time.monotonic() > self._turn_end:
            await asyncio.sleep(0)
            self._turn_end = time.monotonic() + _TURN
        end = end_after(self._timeout)
        self._refresh()
        while True:
            if not self._queue:
                await self._sleep_for_next(end)
            if self._is_item_next(StopAsyncIteration):
                return

    def _pop(self) -> T:
        raise NotImplementedError

    def __iter__(self) -> "_Reader[T]":
        _warn_if_in_module()
        return self

    def __next__(self) -> T:
        self._block_for_item()
        return self._pop()

    def __aiter__(self) -> "_Reader[T]":
        return self

    async def __anext__(self) -> T:
        await self._sleep_for_item()
        return self._pop()


@dataclasses.dataclass
class _Value:
    data: bytes
    decoder: Decoder
    sequence: int
    time: int


class Watcher(_Reader[T]):
    """The values of a status, from watch(). Changes may be skipped, but never the last."""

    _NOUN = "value"

    def __init__(self, name: Name, view: _View, timeout: float | None,
                 max_age: float | None) -> None:
        self._newest: _Value | None = None
        self._max_age = max_age
        opts = c.watch_opts(handler=address_of(lib.emstar_collect_value), max_age=duration(max_age),
                            **view.opts)
        super().__init__(name, lib.emstar_watch_add, opts, view, timeout)

    def _on_connect(self, info: c.dev_info) -> None:
        has_field = functools.partial(lib.emstar_watch_has_field, self._loop.event)
        self._decoder = self._view.decoder(info, has_field)

    def _take(self, item: c.collected) -> None:
        value = item.value.contents
        self._newest = _Value(bytes_of(value), self._decoder, value.sequence, value.time)
        self._queue = collections.deque([self._newest])

    def _is_item_next(self, stop: type[Exception]) -> bool:
        with self._loop.lock:
            if not super()._is_item_next(stop):
                return False
            self._next: _Value = self._queue.popleft()
        # A value that is too old is not returned. The library reports it as stale next.
        return not self._max_age or time.monotonic() - self._next.time / 1e9 < self._max_age

    def _pop(self) -> T:
        value = self._next
        self.sequence, self.time = value.sequence, value.time / 1e9
        result: T = value.decoder(value.data)
        return result

    def _refresh(self) -> None:
        if self._queue or not self.sequence:
            self._catch_up()

    @property
    def value(self) -> T | None:
        """The newest value, or None if there is none, its server has gone, or it is stale."""
        with self._loop.lock:
            self._catch_up()
            if error := self._refusal_error():
                raise error
            newest = self._newest if lib.emstar_watch_get_value(self._loop.event) else None
        return newest.decoder(newest.data) if newest else None


class Mapped(Link, Generic[T]):
    """A status in shared memory, from mapped(). Any thread may read its value or close it."""

    def __init__(self, name: Name, view: _View, max_age: float | None) -> None:
        #: The number of the last value that was returned
        self.sequence = 0
        #: Its time, in seconds on the clock of time.monotonic()
        self.time = 0.0
        self._view = view
        super().__init__(name, lib.emstar_watch_add,
                         c.watch_opts(max_age=duration(max_age), **view.opts))

    def _on_connect(self, info: c.dev_info) -> None:
        has_field = functools.partial(lib.emstar_watch_has_field, self._loop.event)
        self._decoder = self._view.decoder(info, has_field)

    def _read(self) -> Any:
        return lib.emstar_watch_get_value(self._loop.event)

    @property
    def value(self) -> T | None:
        """The newest value, or None if there is none, its server has gone, or it is stale.

        While there is a value, and it has at most 1,984 bytes, this makes no system call.
        """
        with self._loop, self._loop.lock:
            found = self._connected and not self._in_step and self._read()
            if not found:
                self._catch_up()
                if error := self._refusal_error():
                    raise error
                found = self._connected and self._read()
            if not found:
                return None
            value = found.contents
            data, decoder = bytes_of(value), self._decoder
            self.sequence, self.time = value.sequence, value.time / 1e9
        result: T = decoder(data)
        return result


@dataclasses.dataclass
class _Batch:
    """Consecutive records, of which the first `taken` have been returned."""

    data: bytes
    lengths: memoryview
    times: memoryview
    sequence: int
    decoder: Decoder
    dtype: Callable[[], Any] | None
    taken: int = 0
    offset: int = 0


def _log_loss(name: Name, count: int) -> None:
    log.warning("%s: lost %d records; unless they never reached its server, read faster, or give "
                "the stream a larger ring", name, count)


class Follower(_Reader[T]):
    """The records of a stream, from follow(). Each comes once and in order, or is counted."""

    _NOUN = "record"

    def __init__(self, name: Name, view: _View, timeout: float | None, max_age: float | None,
                 backlog: int, on_loss: Callable[[int], object] | None) -> None:
        self._times = memoryview(b"")
        self._on_loss = on_loss or functools.partial(_log_loss, name)
        self._lost_at_close = 0
        opts = c.follow_opts(batch_handler=address_of(lib.emstar_collect_records), backlog=backlog,
                             max_age=duration(max_age), **view.opts)
        self._reported = 0
        self._last_item = 0
        super().__init__(name, lib.emstar_follow_add, opts, view, timeout)

    @property
    def lost(self) -> int:
        """How many records this follower has lost so far."""
        with self._loop.lock:
            return self._lost_at_close or int(lib.emstar_follow_get_lost(self._loop.event))

    @property
    def times(self) -> Any:
        """The time of each record of the last array from batches(), as an array of seconds."""
        import numpy

        return numpy.frombuffer(self._times, numpy.int64) / 1e9

    def close(self) -> None:
        self._lost_at_close = self.lost
        super().close()

    def _on_connect(self, info: c.dev_info) -> None:
        has_field = functools.partial(lib.emstar_follow_has_field, self._loop.event)
        self._decoder = self._view.decoder(info, has_field)
        structure = self._view.structure(info)
        self._dtype = functools.partial(structure.dtype, structure.absent(has_field)) if (
            structure) else None

    def _on_report(self, report: c.report) -> None:
        super()._on_report(report)
        # No record comes after these losses, to carry their count.
        if report.news == c.LINK_LOST:
            self._add(self.lost - self._reported, [], self._last_item)

    def _add(self, lost: int, batches: list[Any], number: int) -> None:
        entries = [functools.partial(self._on_loss, lost), *batches] if lost > 0 else batches
        # Python runs no signal handler between these three lines.
        self._last_item = number
        self._reported += lost
        self._queue += entries

    def _take(self, item: c.collected) -> None:
        records = item.records.contents
        lengths = memoryview(ctypes.string_at(records.lengths, 4 * records.count)).cast("I")
        times = memoryview(ctypes.string_at(records.times, 8 * records.count)).cast("q")
        batch = _Batch(bytes_of(records), lengths, times, records.sequence, self._decoder,
                       self._dtype)
        if item.number != self._last_item:
            self._add(records.lost, [batch], item.number)

    def _advance(self, batch: _Batch, count: int, length: int) -> None:
        is_last = batch.offset + length == len(batch.data)
        batch.taken += count
        batch.offset += length
        self.sequence = batch.sequence + batch.taken - 1
        self.time = batch.times[batch.taken - 1] / 1e9
        if is_last:
            self._queue.popleft()

    def _pop(self) -> T:
        batch = self._queue[0]
        data = batch.data[batch.offset:batch.offset + batch.lengths[batch.taken]]
        # It is taken only once it is decoded, so that Ctrl-C meanwhile does not lose it.
        try:
            record: T = batch.decoder(data)
        except Exception:
            self._advance(batch, 1, len(data))
            raise
        self._advance(batch, 1, len(data))
        return record

    def _pop_array(self, numpy: Any) -> Any:
        batch = self._queue[0]
        if not batch.dtype:
            raise make_error(-errno.EPROTOTYPE, f"{self.name}: its records have no schema, so they "
                             "make no array; iterate over them", self.name, SchemaError)
        array = numpy.frombuffer(batch.data, batch.dtype(), offset=batch.offset)
        self._times = batch.times[batch.taken:]
        self._advance(batch, len(array), array.nbytes)
        return array

    def batches(self) -> "Batches":
        """Iterates over numpy's structured arrays, each with the records of one read."""
        return Batches(self)


class Batches:
    """Read-only arrays of consecutive records, for `for` and `async for`."""

    def __init__(self, follower: Follower[Any]) -> None:
        import numpy

        self._numpy = numpy
        self._follower = follower

    def __iter__(self) -> "Batches":
        _warn_if_in_module()
        return self

    def __next__(self) -> Any:
        self._follower._block_for_item()
        return self._follower._pop_array(self._numpy)

    def __aiter__(self) -> "Batches":
        return self

    async def __anext__(self) -> Any:
        await self._follower._sleep_for_item()
        return self._follower._pop_array(self._numpy)


@overload
def watch(name: Name, type: type[T], *, timeout: float | None = None,
          max_age: float | None = None, passive: bool = False) -> Watcher[T]: ...


@overload
def watch(name: Name, type: None = None, *, timeout: float | None = None,
          max_age: float | None = None, passive: bool = False) -> Watcher[Any]: ...


def watch(name: Name, type: Any = None, *, timeout: float | None = None,
          max_age: float | None = None, passive: bool = False) -> Watcher[Any]:
    """Iterates over the values of a status, from the present one, across restarts of its server.

    `type` is as for get(). A step raises Timeout if it has waited for `timeout` seconds, and Stale
    when the value becomes `max_age` seconds old; the iteration can go on afterwards. A `passive`
    reader does not depend on the server.
    """
    return Watcher(name, _View(type, passive), timeout, max_age)


@overload
def mapped(name: Name, type: type[T], *, max_age: float | None = None,
           passive: bool = False) -> Mapped[T]: ...


@overload
def mapped(name: Name, type: None = None, *, max_age: float | None = None,
           passive: bool = False) -> Mapped[Any]: ...


def mapped(name: Name, type: Any = None, *, max_age: float | None = None,
           passive: bool = False) -> Mapped[Any]:
    """Maps a status, for a loop that reads its newest `value` at its own rate and never waits.

    It goes on across restarts of the server. The arguments are as for watch().
    """
    return Mapped(name, _View(type, passive, c.CLIENT_MAPPED), max_age)


@overload
def follow(name: Name, type: type[T], *, last: int | Literal["all"] = 0,
           timeout: float | None = None, max_age: float | None = None, passive: bool = False,
           on_loss: Callable[[int], object] | None = None) -> Follower[T]: ...


@overload
def follow(name: Name, type: None = None, *, last: int | Literal["all"] = 0,
           timeout: float | None = None, max_age: float | None = None, passive: bool = False,
           on_loss: Callable[[int], object] | None = None) -> Follower[Any]: ...


def follow(name: Name, type: Any = None, *, last: int | Literal["all"] = 0,
           timeout: float | None = None, max_age: float | None = None, passive: bool = False,
           on_loss: Callable[[int], object] | None = None) -> Follower[Any]:
    """Iterates over the records of a stream from now on, across restarts of its server.

    It starts with the `last` records that are already there. `on_loss` gets the number of records
    in each gap; by default a warning is logged. The rest is as for watch().
    """
    backlog = c.BACKLOG_ALL if last == "all" else in_range("last", int(last), 63)
    return Follower(name, _View(type, passive), timeout, max_age, backlog, on_loss)
