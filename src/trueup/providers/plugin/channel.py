"""gRPC calls to one plugin over its socket: awaited, streamed or blocking."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncGenerator
from contextlib import suppress

from trueup.providers.plugin.endpoint import Endpoint
from trueup.providers.plugin.http2 import Call, Connection, Disconnected

_SERVER_NAME = "localhost"
_READ_SIZE = 1 << 16
_CALLS_IN_A_WRITE = 4
"""With more, an idle plugin would wait while trueup prepares the rest. A busy one gets larger writes."""


class Channel(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._loop = asyncio.get_running_loop()
        self._connection = Connection()
        self._flush_due = False
        self._unflushed = 0
        self._heard = asyncio.Event()
        self._blocking: tuple[socket.socket, Connection] | None = None

    @classmethod
    async def open(cls, endpoint: Endpoint, seconds: float) -> Channel:
        """Raises OSError unless the server sends its settings, which come first, within this time."""
        channel = cls(endpoint)
        link = endpoint.connect()
        channel._transport, _ = await channel._loop.create_connection(
            lambda: channel,
            sock=link,
            ssl=endpoint.tls,
            server_hostname=_SERVER_NAME if endpoint.tls else None,
        )
        channel._flush_soon()
        try:
            async with asyncio.timeout(seconds):
                await channel._heard.wait()
        except BaseException:
            channel.close()
            raise
        return channel

    def send(self, method: str, request: bytes) -> Call:
        call = self._connection.start(method, request)
        self._unflushed += 1
        with_the_plugin = self._connection.open_calls - self._unflushed
        if self._unflushed < max(_CALLS_IN_A_WRITE, with_the_plugin // 2):
            self._flush_soon()
        else:
            self._write()
        return call

    async def call(self, method: str, request: bytes) -> bytes:
        call = self.send(method, request)
        ended: asyncio.Future[None] = asyncio.Future(loop=self._loop)
        call.on_end = lambda: None if ended.done() else ended.set_result(None)
        try:
            await ended
        except asyncio.CancelledError:
            self._connection.cancel(call)
            self._flush_soon()
            raise
        return call.reply()

    async def stream(self, method: str, request: bytes) -> AsyncGenerator[bytes]:
        call = self.send(method, request)
        changed = asyncio.Event()
        call.on_data = call.on_end = changed.set
        try:
            while True:
                while (reply := call.take()) is not None:
                    yield reply
                if call.ended:
                    break
                changed.clear()
                await changed.wait()
            call.check_status()
        finally:
            self._connection.cancel(call)
            self._flush_soon()

    def call_blocking(self, method: str, request: bytes) -> bytes:
        """On a connection of its own, since the event loop stands still meanwhile.

        Nothing answers the server's pings there between calls, so it hangs up after two idle hours. The call
        is then sent again, and so must have no effects.
        """
        if self._blocking:
            with suppress(Disconnected):
                return self._exchange(method, request)
            self._blocking[0].close()
            self._blocking = None
        return self._exchange(method, request)

    def _exchange(self, method: str, request: bytes) -> bytes:
        try:
            self._blocking = self._blocking or (self._connect_blocking(), Connection())
            link, connection = self._blocking
            call = connection.start(method, request)
            while not call.ended:
                link.sendall(connection.outgoing)
                connection.outgoing.clear()
                if data := link.recv(_READ_SIZE):
                    connection.receive(data)
                else:
                    connection.close()
        except OSError:
            raise Disconnected from None
        return call.reply()

    def _connect_blocking(self) -> socket.socket:
        link, tls = self._endpoint.connect(), self._endpoint.tls
        return tls.wrap_socket(link, server_hostname=_SERVER_NAME) if tls else link

    def close(self) -> None:
        self._transport.abort()
        if self._blocking:
            self._blocking[0].close()

    def data_received(self, data: bytes) -> None:
        self._heard.set()
        self._connection.receive(data)
        if self._connection.outgoing:
            self._flush_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self._heard.set()
        self._connection.close()

    def _flush_soon(self) -> None:
        # The calls of one turn of the loop share one write, and so wake the plugin once.
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        self._write()

    def _write(self) -> None:
        self._unflushed = 0
        if self._connection.outgoing and not self._transport.is_closing():
            self._transport.write(bytes(self._connection.outgoing))
        self._connection.outgoing.clear()
