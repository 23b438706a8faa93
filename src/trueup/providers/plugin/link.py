"""A connection to a running plugin, on which a failed call or a crash is an error that users can act on."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import TrueupError, error
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.plugin.channel import Channel
from trueup.providers.plugin.endpoint import Endpoint
from trueup.providers.plugin.http2 import UNIMPLEMENTED, CallFailed, Disconnected
from trueup.providers.plugin.messages import SHUTDOWN, STREAM_OUTPUT, check_problems, method_path
from trueup.providers.plugin.process import START_SECONDS, PluginProcess
from trueup.providers.protocol import Traffic

Reply = TypeVar("Reply", bound=Message)

_FAILURES = (CallFailed, Disconnected, DecodeError)


class Unsupported(TrueupError):
    """The plugin is older than the call."""


class _Calling:
    """Lasts for one call. It is a class because `contextmanager` showed in the profile of a large plan."""

    __slots__ = ("_link", "_name")

    def __init__(self, link: Link, name: str) -> None:
        self._link, self._name = link, name

    def __enter__(self) -> None:
        self._link._calls_in_flight += 1

    def __exit__(self, kind: object, problem: BaseException | None, traceback: object) -> None:
        self._link._call_ended(self._name, problem)


class Link:
    def __init__(
        self, source: ProviderSource, protocol: int, channel: Channel, process: PluginProcess | None
    ) -> None:
        self.source = source
        self.protocol = protocol
        self._channel = channel
        self._process = process
        self._fate: str | None = None
        self._calls_in_flight = 0
        self.calls_made = 0
        self._output_reader = asyncio.create_task(self._read_output())

    @classmethod
    async def open(cls, source: ProviderSource, plugin: PluginProcess | Endpoint) -> Link:
        """Connect to a process of our own, or to one that someone else runs."""
        process, endpoint = (
            (None, plugin) if isinstance(plugin, Endpoint) else (plugin, await plugin.endpoint())
        )
        try:
            return cls(source, endpoint.protocol, await Channel.open(endpoint, START_SECONDS), process)
        except OSError as problem:
            reason = f"nothing answers at {endpoint.address} ({problem.strerror or 'timed out'})"
            if process:
                raise process.start_failure(reason) from None
            raise error(
                "Failed to attach to provider",
                f"TF_REATTACH_PROVIDERS names {source.short}, but {reason}. Start the provider again, or "
                "unset the variable.",
            ) from None

    async def call(self, name: str, request: Message, reply: type[Reply]) -> Reply:
        path = method_path(self.protocol, name)
        self.calls_made += 1
        with _Calling(self, name):
            return reply.FromString(await self._channel.call(path, request.SerializeToString()))

    def call_blocking(self, name: str, request: Message, reply: type[Reply]) -> Reply:
        with _Calling(self, name):
            path = method_path(self.protocol, name)
            return reply.FromString(self._channel.call_blocking(path, request.SerializeToString()))

    async def stream(self, name: str, request: Message, reply: type[Reply]) -> AsyncGenerator[Reply]:
        replies = self._channel.stream(method_path(self.protocol, name), request.SerializeToString())
        with _Calling(self, name):
            async with aclosing(replies):
                async for data in replies:
                    yield reply.FromString(data)

    async def describe(self) -> wire.Description:
        schema = await self.call("GetProviderSchema", wire.Empty(), wire.SchemaReply)
        check_problems(schema.problems)
        identities = None
        with suppress(Unsupported):
            identities = await self.call("GetResourceIdentitySchemas", wire.Empty(), wire.IdentitySchemaReply)
        return wire.Description(protocol=self.protocol, schema=schema, identities=identities)

    def watch(self, traffic: Traffic) -> bool:
        log = self._process.log.requests if self._process else None
        if log:
            log.traffic = traffic
        return log is not None

    async def stop(self) -> None:
        """Ask the plugin to give up the calls that it is working on."""
        if self._process:
            self._process.was_interrupted = True
        await self.call("StopProvider", wire.Empty(), wire.StopReply)

    async def close(self) -> None:
        """Ask a plugin of our own to exit, so that it can tidy up. One that we attached to stays."""
        self._output_reader.cancel()
        try:
            if self._process and not self._fate:
                self._process.was_interrupted |= self._calls_in_flight > 0
                with suppress(Disconnected):
                    self._channel.send(SHUTDOWN, b"")
                    await self._process.wait()
        finally:
            self._channel.close()

    async def _read_output(self) -> None:
        """After its handshake a plugin prints to this stream, and stalls if nobody reads it."""
        with suppress(*_FAILURES):
            async for data in self._channel.stream(STREAM_OUTPUT, b""):
                if self._process:
                    self._process.log.add(wire.Output.FromString(data).data)

    def _call_ended(self, name: str, problem: BaseException | None) -> None:
        """Explain a call's failure, and take the terminal back once no call can be asking on it."""
        try:
            if isinstance(problem, _FAILURES):
                raise self._failure(name, problem) from None
            if self._process and isinstance(problem, asyncio.CancelledError):
                self._process.was_interrupted = True
        finally:
            self._calls_in_flight -= 1
            if self._process and not self._calls_in_flight:
                self._process.group.return_terminal()

    def _failure(self, name: str, problem: Exception) -> TrueupError:
        plugin = f"The plugin for {self.source.short}"
        if isinstance(problem, Disconnected):
            self._fate = self._fate or (self._process.fate() if self._process else "closed its connection")
            log = f" {self._process.log.ending()}" if self._process else ""
            return error(
                "Plugin did not respond",
                f"{plugin} {self._fate} before it answered {name}. Unless something killed it, such as a "
                f"lack of memory, this is a bug to report to its authors.{log}",
            )
        if isinstance(problem, CallFailed) and problem.code == UNIMPLEMENTED:
            detail = f"{plugin} does not support {name}. A newer version of it may."
            return Unsupported(error("Unsupported plugin method", detail).diagnostics)
        return error(
            "Plugin error", f"{plugin} failed in {name}: {problem}. Run with TF_LOG=debug to see more."
        )
