# SPDX-License-Identifier: MIT
"""Sending requests: Client, call(), acall() and set()."""

import asyncio
import ctypes
import dataclasses
import errno
import functools
import itertools
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

from . import _structs as c
from ._codec import Decoder, as_is, fields_text, schema_of, structure_of, type_of
from ._errors import Error, SchemaError, check, explain, make_error
from ._library import address_of, as_line, bytes_of, c_string, duration, from_line, lib
from ._link import Link, Name
from ._params import argument_text, scalar_text

R = TypeVar("R")

# How long a call waits for its device by default, as in the library
_DEFAULT_TIMEOUT = 5.0
# More calls than this wait for their turn. It is a little below the library's limit.
_MOST_IN_FLIGHT = 1000
_COLLECT_RESULT = address_of(lib.emstar_collect_result)


@dataclasses.dataclass
class _Call:
    decoder: Decoder
    on_progress: Callable[[str], object] | None
    you: c.label = dataclasses.field(default_factory=c.label)
    reports: list[str] = dataclasses.field(default_factory=list)
    reply: bytes | None = None
    error: Error | None = None

    def has_news(self) -> bool:
        return self.reply is not None or self.error is not None or bool(self.reports)

    def is_finished(self) -> bool:
        """Also passes on the progress reports, here where an exception reaches the caller."""
        while self.reports and self.on_progress:
            self.on_progress(self.reports.pop(0))
        return self.has_news()


class Client(Link, Generic[R]):
    """A connection for sending requests, which is made again when the server restarts.

    `request` and `reply` are the dataclasses of this side, whose fields are matched with the
    server's by name. Without them, the device's own schemas are used.
    """

    @overload
    def __init__(self: "Client[R]", name: Name, *, request: type | None = None, reply: type[R],
                 on_progress: Callable[[str], object] | None = None) -> None: ...

    @overload
    def __init__(self: "Client[Any]", name: Name, *, request: type | None = None,
                 reply: None = None,
                 on_progress: Callable[[str], object] | None = None) -> None: ...

    def __init__(self, name: Name, *, request: type | None = None, reply: Any = None,
                 on_progress: Callable[[str], object] | None = None) -> None:
        self._reply_cls = reply
        self._reply_type = type_of(reply)
        self._on_progress = on_progress
        self._calls: dict[int, _Call] = {}
        self._labels = itertools.count(1)
        self._blocking = threading.RLock()
        self._room = asyncio.Semaphore(_MOST_IN_FLIGHT)
        #: Whether the device's requests have a schema
        self._takes_fields = False
        self._decoder: Decoder | None = None
        request_type = type_of(request)
        opts = c.call_opts(request_schema=schema_of(request_type),
                           reply_schema=schema_of(self._reply_type),
                           flags=c.CLIENT_ANY_SCHEMA * (reply is None))
        super().__init__(name, lib.emstar_call_add, opts)

    def _on_connect(self, info: c.dev_info) -> None:
        structure = structure_of(self._reply_type, self._reply_cls is None and info.reply_schema)
        has_field = functools.partial(lib.emstar_call_has_field, self._loop.event)
        self._takes_fields = bool(info.request_schema)
        self._decoder = structure.decoder(has_field) if structure else None
        if info.kind != c.REQUEST:
            self._decoder = _no_reply

    def _on_report(self, report: c.report) -> None:
        super()._on_report(report)
        for call in self._calls.values() if report.error else ():
            if lib.emstar_call_get_stage(self._loop.event, call.you) == c.CALL_WAITING:
                lib.emstar_call_cancel(self._loop.event, call.you)
                call.error = self._refusal_error()

    def _failure(self, result: c.result) -> Error:
        text = from_line(bytes_of(result))
        answered = bool(result.flags & c.RESULT_ANSWERED)
        if text and not result.flags:
            return make_error(result.error, f"cannot call {self.name}: {text}", self.name,
                              SchemaError)
        message = explain(result.error, self.name, c.ACTION_CALL, result_flags=result.flags)
        if result.error == -errno.ETIME and not answered and not self._connected:
            message += "; there is no such device now"
        error = make_error(result.error, f"{message}: {text}" if text else message, self.name,
                           Error if answered else None)
        error.may_have_run = bool(result.flags & c.RESULT_DELIVERED)
        error.answered, error.reply = answered, text
        return error

    def _take(self, item: c.collected) -> None:
        call, result = self._calls.get(item.me.value), item.result.contents
        if not call or call.error:
            return
        if result.flags & c.RESULT_PROGRESS:
            call.reports += [from_line(bytes_of(result))] if call.on_progress else []
        elif result.error:
            call.error = self._failure(result)
        else:
            call.reply, call.decoder = bytes_of(result), self._decoder or call.decoder

    def _is_known(self) -> bool:
        """The form of a request depends on the device, so a call waits for a connection first."""
        return self._connected or self._refusal is not None

    def _submit(self, request: Any, fields: dict[str, Any], arguments: tuple[Any, ...]) -> int:
        event = self._loop.event
        if isinstance(request, str) and fields:
            request += "".join(f" {key}={argument_text(value)}" for key, value in fields.items())
        elif request is None:
            request = fields if fields or self._takes_fields else ""
        elif fields:
            raise TypeError("give either a request or its fields, and not both")

        if isinstance(request, (bytes, bytearray, memoryview)):
            return int(lib.emstar_call_send(event, bytes(request), len(bytes(request)), *arguments))
        if isinstance(request, (bool, int, float)):
            request = scalar_text(request)
        if isinstance(request, str) and not self._takes_fields:
            line = as_line(request)
            return int(lib.emstar_call_send(event, line, len(line), *arguments))
        text = c_string(request) if isinstance(request, str) else fields_text(request)
        return int(lib.emstar_call_send_fields(event, text, *arguments))

    def _start(self, request: Any, fields: dict[str, Any], timeout: float | None,
               started: float) -> int:
        """Sends a request, and returns its key in _calls."""
        wants_bytes = self._reply_cls is bytes or (
            self._reply_cls is None and isinstance(request, (bytes, bytearray, memoryview)))
        call = _Call(as_is if wants_bytes else from_line, self._on_progress)
        me = next(self._labels)
        cont = c.cont(_COLLECT_RESULT, c.label(me), self._collector)
        left = timeout and max(timeout - (time.monotonic() - started), 1e-9)
        with self._loop.lock:
            if self._loop.closed:
                raise ValueError(f"the client of {self.name} has been closed")
            if error := self._refusal_error():
                raise error
            if not self._connected:
                check(-errno.ENOENT, self.name, c.ACTION_OPEN)
            code = self._submit(request, fields, (duration(left), cont, ctypes.byref(call.you)))
            check(code, self.name, c.ACTION_CALL)
            self._calls[me] = call
        return me

    def _finish(self, me: int) -> R:
        call = self._calls[me]
        if call.reply is not None:
            reply: R = call.decoder(call.reply)
            return reply
        raise call.error or self._failure(c.result(-errno.ECANCELED, c.RESULT_DELIVERED))

    def _forget(self, me: int) -> None:
        with self._loop.lock:
            lib.emstar_call_cancel(self._loop.event, self._calls.pop(me).you)

    def _prepare(self, timeout: float | None) -> float:
        """Returns the time at which the call starts."""
        duration(timeout)
        if not self._calls:
            self._catch_up()
            self._wake(None)
        return time.monotonic()

    def call(self, request: Any = None, /, *, timeout: float | None = None, **fields: Any) -> R:
        """Sends a request, and returns the reply or raises Error. A request runs at most once.

        Give a typed request as keywords, a dataclass or a dict. Otherwise it is text or bytes;
        keywords after text are a command's arguments. `timeout` includes any wait for the device,
        and by default is the device's own.
        """
        with self._blocking:
            started = self._prepare(timeout)
            self._block_until(self._is_known, timeout or _DEFAULT_TIMEOUT)
            me = self._start(request, fields, timeout, started)
            try:
                while not self._calls[me].is_finished() and not self._loop.closed:
                    self._block_until(self._calls[me].has_news, None)
                return self._finish(me)
            finally:
                self._forget(me)
                self._wake(None)

    async def acall(self, request: Any = None, /, *, timeout: float | None = None,
                    **fields: Any) -> R:
        """As call(), for asyncio. Many may be in flight. Cancelling it cancels the request."""
        started = self._prepare(timeout)
        await self._sleep_until(self._is_known, timeout or _DEFAULT_TIMEOUT)
        async with self._room:
            me = self._start(request, fields, timeout, started)
            try:
                while not self._calls[me].is_finished() and not self._loop.closed:
                    await self._sleep_until(self._calls[me].has_news, None)
                return self._finish(me)
            finally:
                self._forget(me)


def _no_reply(data: bytes) -> None:
    return None


def _connect_now(name: Name, request: Any) -> Client[Any]:
    client = Client(name, request=type(request) if dataclasses.is_dataclass(request) else None)
    client._catch_up()
    if not client._is_known():
        client.close()
        check(-errno.ENOENT, client.name, c.ACTION_OPEN)
    return client


def call(name: Name, request: Any = None, /, *, timeout: float | None = None, **fields: Any) -> Any:
    """Connects for one Client.call(). If there is no such device, it raises NoDevice at once."""
    with _connect_now(name, request) as client:
        return client.call(request, timeout=timeout, **fields)


async def acall(name: Name, request: Any = None, /, *, timeout: float | None = None,
                **fields: Any) -> Any:
    """As call(), for asyncio."""
    with _connect_now(name, request) as client:
        return await client.acall(request, timeout=timeout, **fields)


def set(name: Name, value: Any = None, /, *, timeout: float | None = None, **fields: Any) -> None:
    """Writes to a device such as an option, and waits until its server accepts."""
    call(name, value, timeout=timeout, **fields)
