"""What a run reports as it goes. The progress display, `-json` and the Python API all read these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.diagnostics import Diagnostic
from trueup.engine.changes import Invocation
from trueup.values.value import Value


class Activity(StrEnum):
    REFRESH = "refresh"
    IMPORT = "import"
    READ = "read"
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    FORGET = "forget"
    OPEN = "open"
    RENEW = "renew"
    CLOSE = "close"


@dataclass(frozen=True, slots=True)
class Started:
    activity: Activity
    address: ObjectAddress
    value: Value
    """The object beforehand, with its marks, or null. For an import, the ID or identity."""


@dataclass(frozen=True, slots=True)
class Finished:
    """Follows every `Started`. In an apply, the result is durable by now."""

    activity: Activity
    address: ObjectAddress
    value: Value
    seconds: float
    failed: bool = False


@dataclass(frozen=True, slots=True)
class ProvisionerStarted:
    address: Instance
    provisioner: str


@dataclass(frozen=True, slots=True)
class ProvisionerOutput:
    address: Instance
    provisioner: str
    line: str


@dataclass(frozen=True, slots=True)
class ProvisionerFinished:
    address: Instance
    provisioner: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class ActionStarted:
    invocation: Invocation


@dataclass(frozen=True, slots=True)
class ActionProgress:
    invocation: Invocation
    message: str


@dataclass(frozen=True, slots=True)
class ActionFinished:
    invocation: Invocation
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Warned:
    diagnostic: Diagnostic


@dataclass(frozen=True, slots=True)
class Notice:
    """One line that the user should see at once, such as a lock being waited for."""

    message: str


Event: TypeAlias = (
    Started
    | Finished
    | ProvisionerStarted
    | ProvisionerOutput
    | ProvisionerFinished
    | ActionStarted
    | ActionProgress
    | ActionFinished
    | Warned
    | Notice
)
Listener: TypeAlias = Callable[[Event], None]
