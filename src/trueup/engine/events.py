"""What a run reports as it goes. The progress display, `-json` and the Python API all read these."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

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


class Started(Struct, frozen=True):
    activity: Activity
    address: ObjectAddress
    value: Value
    """The object beforehand, with its marks, or null. For an import, the ID or identity."""


class Finished(Struct, frozen=True):
    """Follows every `Started`. In an apply, the result is durable by now."""

    activity: Activity
    address: ObjectAddress
    value: Value
    seconds: float
    failed: bool = False


class ProvisionerStarted(Struct, frozen=True):
    address: Instance
    provisioner: str


class ProvisionerOutput(Struct, frozen=True):
    address: Instance
    provisioner: str
    line: str


class ProvisionerFinished(Struct, frozen=True):
    address: Instance
    provisioner: str
    failed: bool = False


class ActionStarted(Struct, frozen=True):
    invocation: Invocation


class ActionProgress(Struct, frozen=True):
    invocation: Invocation
    message: str


class ActionFinished(Struct, frozen=True):
    invocation: Invocation
    failed: bool = False


class Warned(Struct, frozen=True):
    diagnostic: Diagnostic


class Notice(Struct, frozen=True):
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
