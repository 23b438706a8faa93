"""Loads providers written in Python: built in, named in trueup.hcl, or installed as entry points."""

from __future__ import annotations

import sys
from functools import cached_property
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir

if TYPE_CHECKING:
    from trueup.providers.protocol import ReadRemoteState
    from trueup.providers.sdk import Provider
    from trueup.providers.sdk.adapter import PythonProvider
    from trueup.schema import ProviderSchema


def load_class(workdir: Workdir, reference: str) -> type[Provider]:
    """The class at `module:attribute`. The module is installed, or else lies in the root module's folder."""
    from trueup.providers.sdk import Provider
    from trueup.providers.sdk.describe import describe
    from trueup.providers.sdk.errors import diagnose

    module, _, attribute = reference.partition(":")
    try:
        found = getattr(_import(module, workdir.root), attribute, None)
        if isinstance(found, type) and issubclass(found, Provider):
            describe(found)
            return found
    except (Exception, SystemExit) as problem:
        raise diagnose(problem, f"Loading {reference}") from None
    raise _invalid(f'{reference} is not a subclass of sdk.Provider. Name one as "module:attribute".')


def _invalid(detail: str) -> TrueupError:
    return error("Invalid Python provider", detail)


def _import(module: str, root: Path) -> Any:
    top = module.partition(".")[0]
    beside = None if top == "trueup" else PathFinder.find_spec(top, [str(root)])
    if beside is None:
        return import_module(module)
    # Last on the path, so that a file among the user's .tf files can't stand in for a library.
    sys.path.append(str(root))
    try:
        loaded = import_module(module)
    finally:
        sys.path.remove(str(root))
    origin = getattr(sys.modules[top], "__file__", None)
    if beside.origin and (origin is None or Path(origin).resolve() != Path(beside.origin).resolve()):
        raise _invalid(f"{beside.origin} has the name of another module, {origin or top}. Rename it.")
    return loaded


class PythonFamily:
    """All the instances of one provider class in one command."""

    def __init__(self, workdir: Workdir, reference: str, read_remote_state: ReadRemoteState) -> None:
        self._workdir = workdir
        self._reference = reference
        self._read_remote_state = read_remote_state
        self._instances: list[PythonProvider] = []

    def prestart(self, count: int = 1, objects: int = 0) -> None:
        """There is no process to start."""

    async def schema(self) -> ProviderSchema:
        return self._schema

    async def start(self) -> PythonProvider:
        from trueup.providers.sdk.adapter import PythonProvider

        instance = PythonProvider(self._class, self._workdir)
        if hasattr(instance.provider, "_read_remote_state"):
            instance.provider._read_remote_state = self._read_remote_state
        self._instances.append(instance)
        return instance

    async def retire(self, replacements: int) -> None:
        await self.close()

    async def close(self) -> None:
        while self._instances:
            self._instances.pop().close()

    @cached_property
    def _class(self) -> type[Provider]:
        return load_class(self._workdir, self._reference)

    @cached_property
    def _schema(self) -> ProviderSchema:
        from trueup.providers.sdk.describe import describe

        return describe(self._class)
