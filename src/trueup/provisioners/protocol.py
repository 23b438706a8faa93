"""What the engine asks of a provisioner."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from trueup.base.workdir import Workdir
from trueup.schema import Block
from trueup.values.value import Value


@dataclass(frozen=True)
class Invocation:
    config: Value
    """Known, without marks, and of the provisioner's schema."""
    connection: Value | None
    workdir: Workdir
    output: Callable[[str], None]
    """Takes each line that the provisioner prints."""
    stop: asyncio.Event


class Provisioner(Protocol):
    schema: Block

    def validate(self, config: Value) -> None:
        """Raise for a configuration that can never run. Parts of it may be unknown."""

    async def run(self, invocation: Invocation) -> None: ...


class RemoteError(Exception):
    """The other machine can't be reached, or refuses something."""
