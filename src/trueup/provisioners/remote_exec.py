"""The `remote-exec` provisioner: uploads scripts to another machine and runs them there."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from trueup.base.diagnostics import error
from trueup.provisioners.arguments import given_arguments, local_path, require_one_of
from trueup.provisioners.protocol import Invocation, RemoteError
from trueup.provisioners.remote import in_session
from trueup.provisioners.scp import upload_bytes
from trueup.schema import Attribute, Block
from trueup.values.types import STRING, list_type
from trueup.values.value import Value

if TYPE_CHECKING:
    from trueup.provisioners.ssh import Session


class RemoteExec:
    schema = Block(
        {
            "inline": Attribute(list_type(STRING), optional=True),
            "script": Attribute(STRING, optional=True),
            "scripts": Attribute(list_type(STRING), optional=True),
        }
    )

    def validate(self, config: Value) -> None:
        require_one_of(config, "remote-exec", ("inline", "script", "scripts"))

    async def run(self, invocation: Invocation) -> None:
        self.validate(invocation.config)
        scripts = _scripts(invocation)

        async def run_all(session: Session) -> None:
            for script in scripts:
                await _run_script(session, script, invocation.output)

        await in_session("remote-exec", invocation, run_all)


def _scripts(invocation: Invocation) -> list[bytes]:
    ((name, given),) = given_arguments(invocation.config).items()
    items = [given] if name == "script" else given
    if not all(items):
        raise error("remote-exec provisioner error", f"{name} must not hold a null or an empty string.")
    if name == "inline":
        return ["".join(f"{line}\n" for line in items).encode()]
    try:
        return [local_path(path, invocation.workdir).read_bytes() for path in items]
    except (OSError, ValueError) as problem:
        raise error("remote-exec provisioner error", f"A script can't be read: {problem}.") from None


async def _run_script(session: Session, script: bytes, output: Callable[[str], None]) -> None:
    path = session.connection.script_path.replace("%RAND%", str(secrets.randbelow(1 << 31))).removeprefix(
        "~/"
    )
    if session.connection.is_windows:
        command = session.quote(path)
    else:
        script = script if script.startswith(b"#!") else b"#!/bin/sh\n" + script
        word = session.quote(path if path.startswith("/") else f"./{path}")
        # scp keeps the mode of a file that is already there.
        command = f"chmod 700 {word} && {word}"
    await upload_bytes(session, script, path, 0o700)
    try:
        await session.run(command, output)
    except RemoteError:
        await _blank(session, path)
        raise
    await _blank(session, path)


async def _blank(session: Session, path: str) -> None:
    """The script may hold secrets. It may also have rebooted the machine, so this is allowed to fail."""
    from asyncssh import Error

    with suppress(RemoteError, OSError, Error):
        await upload_bytes(session, b"", path, 0o700)
