"""Logging in over SSH, through a bastion if there is one, and running commands there."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import asyncssh

from trueup.base.backoff import pauses
from trueup.base.workdir import Workdir
from trueup.provisioners.arguments import local_path
from trueup.provisioners.connection import Connection, Login
from trueup.provisioners.protocol import Invocation, RemoteError
from trueup.provisioners.streams import relay_lines

_FAILURES = (OSError, asyncssh.Error)
_ATTEMPT_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Session:
    client: asyncssh.SSHClientConnection
    connection: Connection

    def quote(self, path: str) -> str:
        """A path as one word for the other machine's shell."""
        if not self.connection.is_windows:
            return shlex.quote(path)
        if any(character in path for character in '"%\r\n'):
            raise RemoteError('A path on Windows must not hold ", % or a line break.')
        return f'"{path}"'

    async def run(self, command: str, output: Callable[[str], None]) -> None:
        # With a terminal, as in the peers: sudo may want one, and hanging up then ends the command.
        terminal = None if self.connection.is_windows else "xterm"
        # asyncssh types a process as text, even with no encoding.
        process: Any
        async with self.client.create_process(
            command,
            term_type=terminal,
            term_modes={asyncssh.PTY_ECHO: 0},
            encoding=None,
            stderr=asyncssh.STDOUT,
        ) as process:
            await relay_lines(process.stdout.read, output)
            await process.wait_closed()
        if process.returncode is None:
            raise RemoteError("The connection closed before the script reported its exit status.")
        if process.returncode:
            raise RemoteError(f"The script exited with status {process.returncode}. Its output is above.")


@asynccontextmanager
async def open_session(connection: Connection, invocation: Invocation) -> AsyncIterator[Session]:
    try:
        async with AsyncExitStack() as stack:
            agent_keys = await _agent_keys(connection, invocation.workdir, stack)
            logins = [login for login in (connection.bastion, connection.target) if login]
            hops = [_options(login, agent_keys, connection.agent_socket) for login in logins]
            invocation.output("Connecting to remote host via SSH...")
            for label, login in (("Host", connection.target), ("Bastion", connection.bastion)):
                if login:
                    checked = "checked" if login.host_key else "not checked"
                    invocation.output(
                        f"  {label}: {login.user}@{login.host}:{login.port}, host key {checked}"
                    )
            client = await _connect_patiently(hops, connection.timeout, stack)
            invocation.output("Connected!")
            yield Session(client, connection)
    except _FAILURES as problem:
        raise RemoteError(f"The SSH session failed: {_reason(problem)}.") from None


async def _connect_patiently(
    hops: list[dict[str, Any]], timeout: float, stack: AsyncExitStack
) -> asyncssh.SSHClientConnection:
    """Retry every failure, since a machine that is still booting may not have its keys or users yet."""
    reason = "the server did not answer"
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            for pause in pauses(0.5, _LONGEST_PAUSE_SECONDS):
                try:
                    return await _connect(hops, stack)
                except _FAILURES as problem:
                    reason = _reason(problem)
                await asyncio.sleep(pause)
    raise RemoteError(f"No SSH connection was made within the timeout of {timeout:g}s. Last error: {reason}.")


async def _connect(hops: list[dict[str, Any]], stack: AsyncExitStack) -> asyncssh.SSHClientConnection:
    async with AsyncExitStack() as attempt:
        client = None
        for options in hops:
            client = await attempt.enter_async_context(await _log_in(options, client))
        stack.push_async_exit(attempt.pop_all())
    assert client
    return client


async def _log_in(
    options: dict[str, Any], tunnel: asyncssh.SSHClientConnection | None
) -> asyncssh.SSHClientConnection:
    """The host key is the server's own or an authority's, and each needs its own negotiation."""
    key = options["known_hosts"]
    as_host: dict[str, Any] = options | {"known_hosts": ([key], [], [])}
    as_authority: dict[str, Any] = options | {"known_hosts": key and ([], [key], [])}
    if key is not None:
        with suppress(asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed, asyncssh.ConnectionLost):
            return await asyncssh.connect(tunnel=tunnel, **as_host)
    try:
        return await asyncssh.connect(tunnel=tunnel, **as_authority)
    except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as problem:
        if key is None:
            raise
        raise OSError(f"{options['host']} has neither the given host key nor one signed by it") from problem


def _options(login: Login, agent_keys: list[asyncssh.SSHKeyPair], agent_socket: str | None) -> dict[str, Any]:
    # None stops asyncssh from reading ~/.ssh, which the peers never do.
    return {
        "host": login.host,
        "port": login.port,
        "username": login.user,
        "password": login.password,
        "client_keys": [*_own_keys(login), *agent_keys] or None,
        "known_hosts": _host_key(login.host_key) if login.host_key else None,
        "agent_path": None,
        "agent_forwarding": agent_socket if agent_keys else False,
        "config": None,
        "gss_host": None,
        "x509_trusted_certs": None,
        "connect_timeout": _ATTEMPT_SECONDS,
        "keepalive_interval": 10,
        "keepalive_count_max": 12,
    }


def _own_keys(login: Login) -> list[asyncssh.SSHKeyPair]:
    if login.private_key is None:
        return []
    try:
        key = asyncssh.import_private_key(login.private_key)
    except ValueError:
        detail = "Give the key's text, as file() reads it. A key with a passphrase has to go in an SSH agent."
        raise RemoteError(f"The private key can't be read. {detail}") from None
    try:
        certificate = asyncssh.import_certificate(login.certificate) if login.certificate else None
        return list(asyncssh.load_keypairs([(key, certificate) if certificate else key]))
    except ValueError:
        raise RemoteError("The certificate can't be read, or is not for the private key.") from None


def _host_key(host_key: str) -> asyncssh.SSHKey:
    try:
        return asyncssh.import_public_key(host_key)
    except ValueError:
        raise RemoteError('The host key can\'t be read. Write it like "ssh-ed25519 AAAA...".') from None


async def _agent_keys(
    connection: Connection, workdir: Workdir, stack: AsyncExitStack
) -> list[asyncssh.SSHKeyPair]:
    """The agent's keys, the preferred one first. An agent that is gone has none, and a password may do."""
    if connection.agent_socket is None:
        return []
    try:
        agent = await stack.enter_async_context(asyncssh.connect_agent(connection.agent_socket))
        keys = list(await agent.get_keys())
    except (*_FAILURES, ValueError):
        return []
    if identity := connection.agent_identity:
        wanted = _public_data(local_path(identity, workdir))
        keys.sort(
            key=lambda key: key.public_data != wanted and not (key.get_comment() or "").endswith(identity)
        )
    return keys


def _public_data(identity: Path) -> bytes | None:
    for path in (identity, f"{identity}.pub"):
        with suppress(OSError, ValueError):
            return asyncssh.read_public_key(path).public_data
    return None


def _reason(problem: Exception) -> str:
    return str(problem).rstrip(".") or "the server did not answer"
