"""Finds and edits a state's objects by address. An edit changes the given state, or raises first."""

from collections.abc import Iterable, Sequence

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderSource, Target
from trueup.base.diagnostics import TrueupError, error
from trueup.state.format.model import State, StoredObject
from trueup.values.json import loads

_SEE_LIST = '"trueup state list" shows what the state holds.'


def instances(state: State, targets: Sequence[Target] = ()) -> list[Instance]:
    """The instances that any target names, in address order. With no targets, all of them."""
    held = {address.instance for address in state.objects}
    named = (i for i in held if not targets or any(target.contains(i) for target in targets))
    return sorted(named, key=Instance.sort_key)


def existing(state: State) -> State:
    if not (state.lineage or state.objects):
        raise error(
            "No state file was found!", "Nothing has been applied here. Check the folder and the workspace."
        )
    return state


def find_instances(state: State, targets: Sequence[Target], id: str | None = None) -> list[Instance]:
    """Each target's instances in turn, if they have this ID. A target that names nothing is an error."""
    found = [] if targets else instances(state)
    for target in targets:
        named = instances(state, [target])
        if not named:
            kind = "resource" if target.resource else "module"
            raise error(f"Unknown {kind}", f"The state has no {target}. {_SEE_LIST}")
        found += named
    return found if id is None else [i for i in found if _id(state.objects.get(ObjectAddress(i))) == id]


def identities(state: State, chosen: Sequence[Instance]) -> dict[str, object]:
    """By address, for those of the instances that have one."""
    found = {str(instance): state.objects.get(ObjectAddress(instance)) for instance in chosen}
    return {
        address: loads(stored.identity) for address, stored in found.items() if stored and stored.identity
    }


def _id(stored: StoredObject | None) -> object:
    return stored and (loads(stored.attributes) if stored.flat is None else stored.flat).get("id")


def find_object(state: State, address: ObjectAddress) -> StoredObject:
    if address not in state.objects:
        raise error("No such resource instance", f"The state has no instance {address}. {_SEE_LIST}")
    return state.objects[address]


def forget(state: State, targets: Sequence[Target]) -> list[Instance]:
    forgotten = instances(state, targets)
    if not forgotten:
        raise error("Invalid target address", f"No matching objects found. {_SEE_LIST}")
    gone = set(forgotten)
    state.objects = {address: kept for address, kept in state.objects.items() if address.instance not in gone}
    return forgotten


def set_tainted(state: State, instance: Instance, tainted: bool) -> None:
    """Mark an instance for replacement, or clear the mark."""
    if instance.resource.mode is not Mode.MANAGED:
        raise error(
            "Invalid resource address", f"{instance} is not a managed resource, so it is never replaced."
        )
    stored = find_object(state, ObjectAddress(instance))
    if not tainted and not stored.tainted:
        raise error("Resource instance is not tainted", f"{instance} has no mark to clear.")
    state.objects[ObjectAddress(instance)] = stored._replace(tainted=tainted)


def replace_provider(state: State, old: ProviderSource, new: ProviderSource) -> list[str]:
    """Hand one provider's resources to another, and return their addresses."""
    using = [address for address, stored in state.objects.items() if stored.provider.source == old]
    for address in using:
        stored = state.objects[address]
        state.objects[address] = stored._replace(provider=stored.provider._replace(source=new))
    return list(dict.fromkeys(str(a.instance.owner) for a in sorted(using, key=ObjectAddress.sort_key)))


def move(state: State, source: Target, destination: Target, into: State) -> list[tuple[Target, Target]]:
    """Move a module, resource or instance to an address of `into`, which may be `state` itself.

    Returns the old and new address of each module, or of the one resource or instance.
    """
    if source.resource is None:
        renames = _module_renames(state, source, destination, into)
        modules = {old.module: new.module for old, new in renames.items()}
        moves = [(Target(old), Target(new)) for old, new in modules.items()]
    else:
        if destination.resource is None:
            meant = source._replace(module=destination.module)
            raise _refused(source, destination, f"that is a module. To move into it, write {meant}.")
        renames = _resource_renames(state, source, destination, into)
        moves = [(source, destination)]
    moving = {address: stored for address, stored in state.objects.items() if address.instance in renames}
    for address in moving:
        del state.objects[address]
    # The instances of one resource share a provider configuration.
    providers = {address.instance.owner: stored.provider for address, stored in into.objects.items()}
    for address, stored in moving.items():
        new = renames[address.instance]
        provider = providers.get(new.owner, stored.provider)._replace(key=stored.provider.key)
        into.objects[ObjectAddress(new, address.deposed)] = stored._replace(provider=provider)
    _drop_dependencies_on(state, renames)
    return moves


def _module_renames(
    state: State, source: Target, destination: Target, into: State
) -> dict[Instance, Instance]:
    def inside(holder: State, module: Target) -> list[Instance]:
        return [i for i in instances(holder) if i.module[: len(module.module)] == module.module]

    if destination.resource is not None:
        raise _refused(source, destination, "a module can only move to the address of a module.")
    moving = inside(state, source)
    if not moving:
        raise _missing(source)
    renames = {
        old: old._replace(module=destination.module + old.module[len(source.module) :]) for old in moving
    }
    taken = {instance.module for instance in inside(into, destination)}
    if any(new.module in taken for new in renames.values()):
        raise _refused(source, destination, "there is already a module at that address.")
    return renames


def _resource_renames(
    state: State, source: Target, destination: Target, into: State
) -> dict[Instance, Instance]:
    assert source.resource and destination.resource
    moving = instances(state, [source])
    if not moving:
        raise _missing(source)
    if source.resource[:2] != destination.resource[:2]:
        raise _refused(source, destination, "the two must be the same kind of block and of the same type.")
    first = Instance(destination.module, destination.resource, destination.key)
    if [instance.key for instance in moving] == [source.key]:
        if first in instances(into, [destination]):
            raise _refused(source, destination, "there is already an instance at that address.")
        return {moving[0]: first}
    if destination.key is not None:
        raise _refused(source, destination, "a whole resource can't move to the address of one instance.")
    if instances(into, [destination]):
        raise _refused(source, destination, "there is already a resource at that address.")
    return {old: first._replace(key=old.key) for old in moving}


def _drop_dependencies_on(state: State, moved: Iterable[Instance]) -> None:
    """As the peers do, empty each list of dependencies that has gone stale. The next apply fills it again."""
    blocks = {str(instance.block) for instance in moved}
    for address, stored in state.objects.items():
        if not blocks.isdisjoint(stored.dependencies):
            state.objects[address] = stored._replace(dependencies=())


def _missing(source: Target) -> TrueupError:
    return error("Invalid source address", f"Cannot move {source}: the state has no such object. {_SEE_LIST}")


def _refused(source: Target, destination: Target, reason: str) -> TrueupError:
    return error("Invalid target address", f"Cannot move {source} to {destination}: {reason}")
