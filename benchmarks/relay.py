"""A relay on loopback that puts a server a round trip away."""

import asyncio
import threading
from contextlib import closing, contextmanager, nullcontext, suppress
from urllib.parse import urlsplit


class Relay:
    """Holds each request for some seconds. With `at_once`, it holds only so many, and the rest queue."""

    def __init__(self, upstream, seconds, at_once=None):
        self.url = None
        self.held = self.most_held = 0
        """Those in the queue count too."""
        self._upstream, self._seconds = urlsplit(upstream), seconds
        self._workers = asyncio.Semaphore(at_once) if at_once else nullcontext()

    async def serve(self, is_ready, is_done):
        async with await asyncio.start_server(self._connect, "127.0.0.1", 0, backlog=1024) as server:
            self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            is_ready.set()
            await asyncio.to_thread(is_done.wait)

    async def _connect(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self._upstream.hostname, self._upstream.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(_carry(from_client, to_server, self._hold), _carry(from_server, to_client))

    async def _hold(self):
        self.held += 1
        self.most_held = max(self.most_held, self.held)
        async with self._workers:
            await asyncio.sleep(self._seconds)
        self.held -= 1


async def _carry(source, sink, hold=None):
    """A client sends a small request in one piece, so each piece is taken for a request."""
    with suppress(OSError), closing(sink):
        while piece := await source.read(1 << 16):
            if hold:
                await hold()
            sink.write(piece)


@contextmanager
def relayed(upstream, seconds, at_once=None):
    relay, is_ready, is_done = Relay(upstream, seconds, at_once), threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[relay.serve(is_ready, is_done)], daemon=True)
    thread.start()
    is_ready.wait()
    try:
        yield relay
    finally:
        is_done.set()
        thread.join()
