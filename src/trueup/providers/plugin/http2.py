"""The client's half of gRPC over plain HTTP/2, without any I/O.

A plan makes four calls for each object, and a general gRPC library spends more on a call than a small
plugin does. This does only what one local server needs: fixed request headers, flow control, and replies.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cache
from struct import Struct

UNIMPLEMENTED = 12
_UNKNOWN = 2

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GOAWAY, _WINDOW_UPDATE, _CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
_END_STREAM, _ACK, _END_HEADERS, _PADDED, _PRIORITY = 0x1, 0x1, 0x4, 0x8, 0x20
_HEADER_TABLE_SIZE, _ENABLE_PUSH, _MAX_STREAMS, _INITIAL_WINDOW_SIZE = 1, 2, 3, 4
_CANCEL = 8
_FIRST_WINDOW, _LARGEST_WINDOW, _LARGEST_FRAME = 65_535, 2**31 - 1, 16_384

_FRAME = Struct(">IBI")
"""A frame's length and type in one word, its flags, and its stream."""
_SETTING = Struct(">HI")
_PREFIX = Struct(">BI")
"""Whether a gRPC message is compressed, and its length."""
_WORD = Struct(">I")
_DATA_START = Struct(">IBIBI")
"""A `_FRAME` and a `_PREFIX`."""
_FRAME_SIZE, _PREFIX_SIZE = _FRAME.size, _PREFIX.size


class CallFailed(Exception):
    """The server ended a call with this gRPC status."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Disconnected(Exception):
    """The connection ended before the reply came."""


class Call:
    """One request. `on_data` runs when replies have arrived, and `on_end` when the call has ended."""

    __slots__ = ("ended", "failure", "id", "on_data", "on_end", "received", "trailers", "unsent", "window")

    def __init__(self, id: int, unsent: bytes, window: int) -> None:
        self.id = id
        self.unsent: bytes | memoryview = unsent
        self.window = window
        self.on_data: Callable[[], object] | None = None
        self.on_end: Callable[[], object] | None = None
        self.received = bytearray()
        self.trailers = b""
        self.ended = False
        self.failure: Exception | None = None

    def take(self) -> bytes | None:
        """The next reply, if the whole of it has arrived."""
        received, size = self.received, len(self.received)
        if size < _PREFIX_SIZE or size < (end := _PREFIX_SIZE + _PREFIX.unpack_from(received)[1]):
            return None
        reply = bytes(received[_PREFIX_SIZE:end])
        del received[:end]
        return reply

    def reply(self) -> bytes:
        """The one reply of an ended call. A server sends one only on success, so the status can go unread."""
        reply = self.take()
        if reply is None:
            self.check_status()
            raise CallFailed(_UNKNOWN, "the call ended with no reply")
        return reply

    def check_status(self) -> None:
        if self.failure:
            raise self.failure
        from urllib.parse import unquote

        from hpack import Decoder

        fields = Decoder(max_header_list_size=_LARGEST_WINDOW).decode(self.trailers, raw=True)
        trailers = {name: value.decode() for name, value in fields}
        if code := int(trailers.get(b"grpc-status", _UNKNOWN)):
            raise CallFailed(code, unquote(trailers.get(b"grpc-message", "")))


class Connection:
    """Give it the bytes that arrive, and send what gathers in `outgoing`."""

    def __init__(self) -> None:
        # With no header table, each block of headers stands alone, and those of no interest can be skipped.
        settings = {_HEADER_TABLE_SIZE: 0, _ENABLE_PUSH: 0, _INITIAL_WINDOW_SIZE: _LARGEST_WINDOW}
        self.outgoing = bytearray(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._send(_SETTINGS, 0, 0, b"".join(_SETTING.pack(*setting) for setting in settings.items()))
        self._send(_WINDOW_UPDATE, 0, 0, _WORD.pack(_LARGEST_WINDOW - _FIRST_WINDOW))
        self._calls: dict[int, Call] = {}
        self._queued: deque[tuple[Call, str]] = deque()
        """The calls that wait for the server's limit on open streams."""
        self._max_streams = _LARGEST_WINDOW
        self._blocked: list[Call] = []
        """The open calls that wait for room to send the rest of their request."""
        self._next_id = 1
        self._window = self._stream_window = _FIRST_WINDOW
        self._consumed = 0
        self._partial = b""
        self._last_headers = False
        self._closed = False

    @property
    def open_calls(self) -> int:
        return len(self._calls)

    def start(self, method: str, request: bytes) -> Call:
        if self._closed:
            raise Disconnected
        id, size = self._next_id, _PREFIX_SIZE + len(request)
        self._next_id += 2
        call = self._calls[id] = Call(id, b"", self._stream_window)
        fits = size <= _LARGEST_FRAME and size <= self._window and size <= call.window
        if fits and not self._queued and len(self._calls) <= self._max_streams:
            # Nearly every call goes out whole and at once.
            self._window -= size
            headers = _request_headers(method)
            self.outgoing += (
                _FRAME.pack(len(headers) << 8 | _HEADERS, _END_HEADERS, id)
                + headers
                + _DATA_START.pack(size << 8 | _DATA, _END_STREAM, id, 0, size - _PREFIX_SIZE)
                + request
            )
        else:
            call.unsent = _PREFIX.pack(0, len(request)) + request
            self._queued.append((call, method))
            self._admit()
        return call

    def cancel(self, call: Call) -> None:
        if not self._calls.pop(call.id, None):
            return
        if self._queued and call.id >= self._queued[0][0].id:
            self._queued = deque(entry for entry in self._queued if entry[0] is not call)
        else:
            self._send(_RESET, 0, call.id, _WORD.pack(_CANCEL))
            self._admit()

    def close(self) -> None:
        self._closed = True
        for call in list(self._calls.values()):
            self._end(call, Disconnected())

    def receive(self, data: bytes) -> None:
        data = self._partial + data
        offset, size = 0, len(data)
        while (start := offset + _FRAME_SIZE) <= size:
            word, flags, stream = _FRAME.unpack_from(data, offset)
            end = start + (word >> 8)
            if end > size:
                break
            offset = end
            kind = word & 0xFF
            if not stream:
                self._connection_frame(kind, flags, data[start:end])
            elif kind != _HEADERS or flags != _END_HEADERS:  # the headers that open a reply say nothing
                self._stream_frame(kind, flags, stream, data[start:end])
        self._partial = data[offset:]
        if self._queued:
            self._admit()

    def _stream_frame(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        if kind == _DATA:
            self._consumed += len(payload)
            if self._consumed > _LARGEST_WINDOW // 2:
                self._send(_WINDOW_UPDATE, 0, 0, _WORD.pack(self._consumed))
                self._consumed = 0
        call = self._calls.get(stream)
        if call is None:
            return
        if flags & _PADDED:
            payload = payload[1 : len(payload) - payload[0]]
        if kind == _DATA:
            call.received += payload
            if flags & _END_STREAM:
                self._end(call)
            elif call.on_data:
                call.on_data()
        elif kind in (_HEADERS, _CONTINUATION):
            if kind == _HEADERS:
                self._last_headers = bool(flags & _END_STREAM)
            if self._last_headers:
                call.trailers += payload[5:] if flags & _PRIORITY else payload
                if flags & _END_HEADERS:
                    self._end(call)
        elif kind == _WINDOW_UPDATE:
            call.window += _WORD.unpack(payload)[0]
            self._resume()
        elif kind == _RESET:
            self._end(call, CallFailed(_UNKNOWN, f"reset with HTTP/2 code {_WORD.unpack(payload)[0]}"))

    def _connection_frame(self, kind: int, flags: int, payload: bytes) -> None:
        if kind == _WINDOW_UPDATE:
            self._window += _WORD.unpack(payload)[0]
            self._resume()
        elif kind == _PING and not flags & _ACK:
            self._send(_PING, _ACK, 0, payload)
        elif kind == _SETTINGS and not flags & _ACK:
            settings = dict(_SETTING.iter_unpack(payload))
            self._max_streams = settings.get(_MAX_STREAMS, self._max_streams)
            window = settings.get(_INITIAL_WINDOW_SIZE, self._stream_window)
            for call in self._calls.values():
                call.window += window - self._stream_window
            self._stream_window = window
            self._send(_SETTINGS, _ACK, 0, b"")
            self._resume()
        elif kind == _GOAWAY:
            self._closed = True
            last_served = _WORD.unpack_from(payload)[0]
            if self._queued:
                last_served = min(last_served, self._queued[0][0].id - 1)
            for call in [call for call in self._calls.values() if call.id > last_served]:
                self._end(call, Disconnected())

    def _admit(self) -> None:
        while self._queued and not self._closed and len(self._calls) - len(self._queued) < self._max_streams:
            call, method = self._queued.popleft()
            self._send(_HEADERS, _END_HEADERS, call.id, _request_headers(method))
            self._send_request(call)

    def _send_request(self, call: Call) -> None:
        unsent = call.unsent
        while (size := min(len(unsent), self._window, call.window, _LARGEST_FRAME)) > 0:
            self._window -= size
            call.window -= size
            if size == len(unsent):
                self._send(_DATA, _END_STREAM, call.id, unsent)
                call.unsent = b""
                return
            self._send(_DATA, 0, call.id, unsent[:size])
            unsent = memoryview(unsent)[size:]
        call.unsent = unsent
        self._blocked.append(call)

    def _resume(self) -> None:
        blocked, self._blocked = self._blocked, []
        for call in blocked:
            if call.id in self._calls:
                self._send_request(call)

    def _end(self, call: Call, failure: Exception | None = None) -> None:
        del self._calls[call.id]
        call.ended = True
        call.failure = failure
        if call.on_end:
            call.on_end()

    def _send(self, kind: int, flags: int, stream: int, payload: bytes | memoryview) -> None:
        self.outgoing += _FRAME.pack(len(payload) << 8 | kind, flags, stream)
        self.outgoing += payload


@cache
def _request_headers(method: str) -> bytes:
    """HPACK's plainest form: its static table for POST and http, and then literals of under 127 bytes."""
    headers = {
        ":path": method,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    literals = (f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in headers.items())
    return b"\x83\x86" + "".join(literals).encode()
