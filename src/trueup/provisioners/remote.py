"""What `file` and `remote-exec` share: a session on another machine, with SSH loaded on demand."""

from __future__ import annotations

import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.provisioners.connection import read_connection
from trueup.provisioners.protocol import Invocation, RemoteError
from trueup.provisioners.streams import until_stopped

if TYPE_CHECKING:
    from trueup.provisioners.ssh import Session


async def in_session(
    provisioner: str, invocation: Invocation, work: Callable[[Session], Awaitable[None]]
) -> None:
    connection = read_connection(invocation.connection, invocation.workdir)
    # Loading asyncssh warns of old algorithms that it offers, which is nothing that a user can act on.
    with needs_extra("ssh", f"The {provisioner} provisioner"), warnings.catch_warnings(action="ignore"):
        from trueup.provisioners.ssh import open_session

    async def connected() -> None:
        async with open_session(connection, invocation) as session:
            await work(session)

    try:
        await until_stopped(connected(), invocation.stop, provisioner)
    except RemoteError as problem:
        raise error(f"{provisioner} provisioner error", str(problem)) from None
