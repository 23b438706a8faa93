"""Where the block for an imported object goes: its module, its file and its name."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ModuleInstance, key_text
from trueup.config.model import Module
from trueup.drift.findings import Importable
from trueup.drift.survey import Observation

IMPORTS_FILE = "imports.tf"
_OVERRIDE_FILE = re.compile(r"(.*[/_])?override\.(tf|tofu)")
_MAIN = re.compile(r"^(this|main|default)(_|$)")


class Home(NamedTuple):
    address: Instance
    file: str
    provider: str
    """The code of its `provider` argument, if it needs one."""


def homes(
    root: Module, importable: Importable, parent: Observation | None, is_own: Callable[[str], bool]
) -> Iterator[Home]:
    """The best first. `is_own` says whether a file may take a block that only this root should have.

    A sibling goes beside its parent, or else in the root, beside the call that leads to its parent.
    """

    def usable(name: str) -> bool:
        return not name.endswith(".json") and not _OVERRIDE_FILE.fullmatch(name) and is_own(name)

    address = importable.address
    if parent and parent.subject:
        block = parent.subject.node.block
        file = block.block.span.source.name
        file = file if usable(file) else posixpath.join(posixpath.dirname(file), IMPORTS_FILE)
        if not address.module or usable(file):
            provider = _provider_code(importable, block.provider.name.name, block.provider.name.alias)
            yield Home(_without_this(address, parent.subject.frame.module.config.module), file, provider)
        if not address.module:
            return
    if not importable.provider.module:
        source = importable.provider.source
        names = [name for name, required in root.required_providers.items() if required.source == source]
        provider = _provider_code(importable, names[0] if names else source.type, importable.provider.alias)
        resource = address.resource._replace(name=_root_name(root, address.module, address.resource.name))
        while address.module and resource in root.resources:
            resource = resource._replace(name=f"{resource.name}_imported")
        file = next(filter(usable, _root_files(root, address)), IMPORTS_FILE)
        yield Home(Instance((), resource), file, provider)


def _without_this(address: Instance, module: Module) -> Instance:
    """A parent named `this` has no name to lend, so `this_ingress_22` is `ingress_22` if that is free."""
    resource = address.resource._replace(name=address.resource.name.removeprefix("this_"))
    is_free = resource.name[:1].isalpha() and resource not in module.resources
    return address._replace(resource=resource) if is_free else address


def _root_files(root: Module, address: Instance) -> Iterator[str]:
    """Those of the call, of the same type, of the same service (as `aws_s3` is), and of all the resources."""
    if address.module:
        yield root.calls[address.module[0][0]].block.span.source.name
    words = address.resource.type.split("_")
    placed = [
        (resource.type.split("_"), block.block.span.source.name)
        for resource, block in root.resources.items()
        if resource.mode is Mode.MANAGED
    ]
    for length in range(len(words) + 1, 1, -1):
        files = Counter(file for theirs, file in placed if theirs[:length] == words[:length])
        yield from (file for file, _ in files.most_common())
    if len(all_files := {file for _, file in placed}) == 1:
        yield from all_files


def _root_name(root: Module, module: ModuleInstance, name: str) -> str:
    """A module's main object is often named `this`, which says nothing outside the module."""
    # Where a root is only the call of one module, that call's name tells no block from another.
    is_wrapper = len(root.calls) == 1 and (len(module) > 1 or not _MAIN.match(name))
    parts = [str(part) for call in module for part in call if part not in (None, 0)][is_wrapper:]
    keys = [re.sub(r"\W+", "_", part, flags=re.ASCII) for part in parts]
    own = _MAIN.sub("", name) if module else name
    # A number only told it from the other instances' blocks, and here their keys do that.
    return "_".join(filter(None, [*keys, "" if own.isdecimal() else own]))


def _provider_code(importable: Importable, name: str, alias: str | None) -> str:
    if alias:
        return f"{name}.{alias}{key_text(importable.provider.key)}"
    return "" if name == importable.address.resource.type.partition("_")[0] else name
