"""Which states a root reads with `terraform_remote_state`, as far as that can be told without a plan."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from trueup.base.addresses import ConfigResource, Mode, Resource
from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.config.loading.static import StaticScope, static_scope
from trueup.config.model import Config, ResourceBlock
from trueup.engine.evaluation.expansion import expand
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.run.root import Root
from trueup.state.setup.remote_state import remote_state_source
from trueup.state.setup.storage import OpenBackend
from trueup.values import json
from trueup.values.types import STRING
from trueup.values.value import Value, object_of

_PLACE = ("backend", "config", "workspace")


def is_remote_state(resource: Resource) -> bool:
    return resource.mode is Mode.DATA and resource.type == "terraform_remote_state"


def identity_read(workdir: Workdir, config: Value) -> str:
    """That of the state which a data source with this configuration reads."""
    choice, workspace = remote_state_source(config.deeply_unmarked())
    with OpenBackend(workdir, choice) as storage:
        return storage.store(workspace).state_file.identity()


def states_read(root: Root) -> tuple[dict[ConfigResource, set[str]], list[ConfigResource]]:
    """The identities that each block reads, and the blocks that only a plan can place.

    Where the code needs a plan's values, what the state recorded at the last apply stands in.
    """
    blocks = [
        ConfigResource(config.path, resource)
        for config in root.config.walk()
        for resource in config.module.resources
        if is_remote_state(resource)
    ]
    found: dict[ConfigResource, set[str]] = {}
    unplaced = []
    for block in blocks:
        try:
            found[block] = {identity_read(root.workdir, each) for each in _configurations(root, block)}
        except TrueupError:
            found[block] = set(_recorded(root, block))
            unplaced += [] if found[block] else [block]
    return found, unplaced


def _configurations(root: Root, address: ConfigResource) -> Iterator[Value]:
    config = root.config
    scopes = [static_scope(config.module, root.code.inputs, root.workdir, root.workspace)]
    for name in address.module:
        config = config.children[name]
        scopes = [inner for scope in scopes for inner in _instances(scope, config)]
    block = config.module.resources[address.resource]
    for scope in scopes:
        expansion = expand(block.repetition, scope)
        for key in expansion.items:
            yield _place(block, scope.child(expansion.names(key)))


def _instances(caller: StaticScope, config: Config) -> list[StaticScope]:
    assert config.call
    expansion = expand(config.call.repetition, caller)
    return [
        caller.called(config.call, config.module, config.folder, expansion.names(key))
        for key in expansion.items
    ]


def _place(block: ResourceBlock, scope: Scope) -> Value:
    attributes = block.body.content({}).attributes
    return _checked({name: evaluate(attributes[name].expr, scope) for name in _PLACE if name in attributes})


def _checked(place: dict[str, Value]) -> Value:
    """The provider has not validated it yet."""
    given = {name: value for name, value in place.items() if not value.is_null}
    fit = (each.type.is_keyed if name == "config" else each.type is STRING for name, each in given.items())
    if "backend" not in given or not all(fit) or not object_of(given).is_wholly_known:
        raise error("The state's place is not known")
    return object_of(given)


def _recorded(root: Root, block: ConfigResource) -> Iterator[str]:
    for address, stored in root.store.read().objects.items():
        if address.instance.block == block:
            with suppress(TrueupError, ValueError, KeyError, TypeError):
                data = json.loads(stored.attributes)
                data["config"] = data["config"] and data["config"]["value"]
                place = {name: json.from_plain(data[name]) for name in _PLACE}
                yield identity_read(root.workdir, _checked(place))
