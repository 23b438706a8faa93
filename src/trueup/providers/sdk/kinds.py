"""The classes that a provider's author extends: the provider, and each kind of thing that it offers.

A method that returns `Outcome` may be `async def`. If it isn't, it runs in a thread, so it may block.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Diagnostic, warning
from trueup.base.workdir import Workdir
from trueup.providers.sdk.errors import Error
from trueup.providers.sdk.objects import Object

Outcome: TypeAlias = Awaitable[None] | None

P = TypeVar("P", bound="ProviderBase")
_Class = TypeVar("_Class", bound="type[Offering[Any]]")
_Method = TypeVar("_Method", bound=Callable[..., Any])


class Registration(NamedTuple):
    cls: type[Offering[Any]]
    schema_version: int
    deprecated: str


class Configurable(Object):
    """An object that users write as a block."""

    _warnings: tuple[Diagnostic, ...] = ()

    def validate(self) -> None:
        """Check arguments against each other, and raise `Error`. It must not block.

        Reading an attribute that isn't known yet ends the check, which runs again once it is.
        """

    def warn(self, summary: str, detail: str = "") -> None:
        self._warnings += (warning(summary, detail),)

    def require_one_of(self, *names: str, only: bool = False) -> None:
        """For `validate`: at least one of these arguments must be set, and with `only`, no more than one."""
        values = {name: self.value_of(name) for name in names}
        given = [name for name, value in values.items() if value.is_present]
        if all(value.is_null for value in values.values()) or (only and len(given) > 1):
            detail = f"Set {'exactly' if only else 'at least'} one of {', '.join(names)}."
            raise Error("Invalid Attribute Combination", detail, attribute=given[-1] if given else None)


class ProviderBase(Configurable):
    """All that trueup calls in a provider. Authors extend `sdk.Provider`, which can also serve itself."""

    workdir: Workdir
    """Resolve relative paths from `workdir.root`, and read the environment from `workdir.env`."""
    stopping: asyncio.Event
    """Set when the user interrupts. Long operations should then end early."""

    _offered: ClassVar[dict[tuple[Mode, str], Registration]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._offered = dict(cls._offered)

    def configure(self) -> Outcome:
        """Make clients. This comes before any object is read or changed."""
        return None

    @classmethod
    def register(
        cls, type: str, *, schema_version: int = 0, deprecated: str = ""
    ) -> Callable[[_Class], _Class]:
        """Offer the decorated resource, data source, ephemeral resource or action under this type name."""

        def add(offering: _Class) -> _Class:
            cls._offered[offering._mode, type] = Registration(offering, schema_version, deprecated)
            return offering

        return add


def function(method: _Method) -> _Method:
    """Offer a method of the provider as `provider::NAME::method`. It may run before `configure`."""
    method._is_function = True  # type: ignore[attr-defined]
    return method


class Offering(Configurable, Generic[P]):
    provider: P
    _mode: ClassVar[Mode]


class Resource(Offering[P]):
    """An object that is created, kept in state, and destroyed. Its methods work by setting attributes."""

    _mode = Mode.MANAGED
    _replacing: tuple[str, ...] = ()

    def create(self) -> Outcome:
        """If this sets a computed attribute and then raises, the object is kept in state as tainted."""
        raise Error("Resource can't be created", f"{type(self).__name__} has no create method.")

    def read(self) -> Outcome:
        """Bring the attributes up to date with the real object, or raise `NotFound`."""
        return None

    def update(self, prior: Self) -> Outcome:
        """A resource with no such method is replaced when any argument changes."""
        return None

    def delete(self) -> Outcome:
        return None

    def import_(self, id: str) -> Outcome:
        """Set enough attributes for `read` to find the object."""
        raise Error("Resource Import Not Implemented", "This type of resource can't be imported by ID.")

    def plan(self, prior: Self | None, config: Self) -> None:
        """Refine the planned attributes; `del self.name` makes one unknown. It must not block.

        Reading an attribute that isn't known yet ends the hook, and keeps what it has done.
        """

    def require_replace(self, name: str) -> None:
        """For `plan`: the change to this attribute needs a new object."""
        self._replacing += (name,)

    @classmethod
    def upgrade(cls, version: int, attributes: dict[str, Any]) -> None:
        """Edit the JSON attributes that an older `schema_version` stored, to suit the present one."""
        raise Error("Unable to Upgrade Resource State", f"The provider can't read schema version {version}.")

    def move_from(self, provider: str, type: str, attributes: dict[str, Any]) -> None:
        """Take over an object of another type, for a `moved` block, from its stored JSON attributes."""
        raise Error("Unable to Move Resource State", f"This type of resource can't take over a {type}.")


class DataSource(Offering[P]):
    _mode = Mode.DATA

    def read(self) -> Outcome:
        raise Error("Data source can't be read", f"{type(self).__name__} has no read method.")


class Ephemeral(Offering[P]):
    """A value that lasts for one run, and is never stored. One object is opened, renewed and closed."""

    _mode = Mode.EPHEMERAL
    renew_at: float | None = None
    """When to call `renew`, in seconds since the epoch. `open` and `renew` may set it."""

    def open(self) -> Outcome:
        raise Error("Ephemeral resource can't be opened", f"{type(self).__name__} has no open method.")

    def renew(self) -> Outcome:
        return None

    def close(self) -> Outcome:
        return None


class Action(Offering[P]):
    _mode = Mode.ACTION
    progress: Callable[[str], object]
    """Shows a message to the user, during `invoke`."""

    def plan(self) -> None:
        """Raise `Error` if the action is sure to fail. It must not block."""

    def invoke(self) -> Outcome:
        raise Error("Action can't be invoked", f"{type(self).__name__} has no invoke method.")
