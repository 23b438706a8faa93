"""What is secret in a state or a plan beyond its own marks: by providers' schemas, and by other roots."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap
from typing import Any

from trueup.base.addresses import ObjectAddress, ProviderSource
from trueup.base.diagnostics import TrueupError, warning
from trueup.engine.changes import Plan
from trueup.engine.objects import decode_object
from trueup.engine.shapes import mark_sensitive
from trueup.run.plugins import Plugins, state_requirements
from trueup.run.root import Root
from trueup.schema import ProviderSchema
from trueup.secrets.known import Secrets, current
from trueup.secrets.learning import (
    learn_declared,
    learn_marked,
    learn_output,
    learn_set_by_hand,
    learn_texts,
    release_settings,
)
from trueup.secrets.reach import SHORTEST_IN_TEXT
from trueup.secrets.texts import plain_text, texts_in, unmarked_texts
from trueup.state.format.model import State, StoredObject
from trueup.state.format.secrets import SchemaPaths, learn_state
from trueup.values.json import from_plain
from trueup.values.paths import Path, children, marked_paths
from trueup.values.types import Kind
from trueup.values.value import NULL, Value

_READER = "terraform_remote_state"
_VERSIONS_SEARCHED = 10
UPSTREAM_SECONDS = 10.0
"""How long to wait for a state that is read only to learn what is secret in it."""


async def learn_plan(root: Root, plan: Plan) -> None:
    """Tell the run all that a plan knows to be secret, before any of it is shown or applied."""
    secrets = current()
    for change in (*plan.changes, *plan.drift):
        for side in change.before, change.after:
            if side.deep_marks:
                learn_marked(
                    secrets, mark_sensitive(plan.schema(change.provider, change.address).block, side)
                )
    for change in plan.drift:
        secrets.learn_later(partial(learn_set_by_hand, secrets, change.before, change.after))
    sensitive = root.config.module.secret_variables
    for name in sensitive:
        learn_declared(plan.variables.get(name, NULL))
    for output in plan.outputs.values():
        learn_output(secrets, output.before)
        learn_output(secrets, output.after)
    settings = {name: value for name, value in plan.variables.items() if name not in sensitive}
    secrets.exempt_later(partial(release_settings, secrets, settings))
    secrets.exempt_later(partial(_exempt_planned, secrets, plan))
    for state in plan.previous_state, plan.prior_state:
        learn_state(secrets, state)
    shows_values = bool(plan.has_changes or plan.drift or plan.errored)
    await _learn_remote_states(root, plan.previous_state, plan.prior_state)
    if decrypted := await _learn_unit(root, shows_values=shows_values):
        # No mark in the state says that an argument held a secret before that was rotated.
        for change in plan.changes:
            learn_texts(secrets, _replaced_by(decrypted, change.before, change.after), with_pieces=True)


def _replaced_by(decrypted: set[str], before: Value, after: Value) -> Iterator[str]:
    """The texts of `before` in whose place `after` has a secret."""
    if after.is_present and after.type.is_primitive:
        text = plain_text(after)
        if any(
            text == secret or (len(secret) >= SHORTEST_IN_TEXT and secret in text) for secret in decrypted
        ):
            yield from (old for old in texts_in(before) if old != text)
    elif before.is_present and after.is_present:
        earlier, later = dict(children(before)), dict(children(after))
        # A set's element has no key, so a new one may stand for any that has gone.
        gone = [earlier[key] for key in earlier.keys() - later.keys()] if after.type.kind is Kind.SET else []
        for key, part in later.items():
            for old_part in [earlier[key]] if key in earlier else gone:
                yield from _replaced_by(decrypted, old_part, part)


def _exempt_planned(secrets: Secrets, plan: Plan) -> None:
    for name, output in plan.outputs.items():
        if secrets.code.declassifies("output", name):
            secrets.release(unmarked_texts(output.after))
    for change in plan.changes:
        module, (_, type, name), key = change.address
        secrets.keep_readable(str(part) for step in (*module, (name, key)) for part in step if part)
        for argument, value in children(change.after) if secrets.code.declassifies(type, name) else ():
            if secrets.code.declassifies(type, name, str(argument)):
                secrets.release(unmarked_texts(value))


async def learn_upstream(root: Root, *states: State, is_trusted: bool = True) -> None:
    """Learn the secrets that came here without marks: from Terragrunt, and in other roots' outputs."""
    await _learn_unit(root)
    await _learn_remote_states(root, *states, is_trusted=is_trusted)


async def _learn_unit(root: Root, shows_values: bool = True) -> set[str]:
    """Learn and return the secrets that Terragrunt has passed, if this is a unit.

    Those that take a rendering or another state are looked for only by a run that `shows_values`.
    """
    if not (unit := root.code.folder.unit):
        return set()
    texts = unit.learn_secrets(root.request.variable_flags)
    if not shows_values:
        return texts
    try:
        await asyncio.to_thread(unit.learn_plan_secrets, root.request.variable_flags)
    except TrueupError:
        detail = 'Terragrunt can\'t render the unit. Mark the variables that they set as "sensitive".'
        root.warn(warning("Secrets in extra_arguments may be shown", detail))
    if unit.traced.dependencies:
        from trueup.run.dependency_secrets import learn_for_plan

        texts |= await asyncio.to_thread(learn_for_plan, root, unit)
    return texts


async def _learn_remote_states(root: Root, *states: State, is_trusted: bool = True) -> None:
    """Learn which of the outputs that `terraform_remote_state` stored are secret.

    A state doesn't record that, so the other root's is read, unless this run has read it already. An output
    that can't be found there counts as a secret. A state that is not trusted may name only local files.
    """
    secrets = current()
    secrets.keep_readable([root.workspace])
    if is_trusted:
        states = (*states, *_with_lost_readers(root, states))
    if not any(map(_reader_names, states)):
        return
    from trueup.state.setup.remote_state import read_remote_state, reader_config, stored_readers

    async def read(address: str, stored: dict[str, Any]) -> None:
        secrets.public_outputs[address] = set()
        with suppress(TrueupError, ValueError, TimeoutError):
            if is_trusted or stored.get("backend") == "local":
                async with asyncio.timeout(UPSTREAM_SECONDS):
                    await read_remote_state(root.workdir, root.encryption, reader_config(stored), address)

    readers = [reader for state in states for reader in stored_readers(state)]
    unread = {address: stored for address, stored in readers if address not in secrets.public_outputs}
    await asyncio.gather(*starmap(read, unread.items()))
    for address, stored in readers:
        outputs, defaults = (stored.get(name) or {} for name in ("outputs", "defaults"))
        for name in outputs.keys() - secrets.public_outputs[address]:
            if outputs[name] != defaults.get(name):
                # Most of these were never secret, so one that only names something stays readable.
                learn_texts(secrets, texts_in(from_plain(outputs[name])), with_pieces=True)


def _with_lost_readers(root: Root, states: Sequence[State]) -> Iterator[State]:
    """Earlier states with the readers that have gone since, while what was made from them is still here.

    An apply that removes a reader leaves that behind if it fails, is targeted, or only refreshes.
    """
    used = {name for state in states for stored in state.objects.values() for name in stored.dependencies}
    lost = {name.rpartition(".")[2] for name in used if f"data.{_READER}." in name}
    if not (lost := lost.difference(*map(_reader_names, states))):
        return
    with suppress(TrueupError):
        # One with a count of 0 is in no state either.
        declared = (resource for call in root.config.walk() for resource in call.module.resources)
        lost -= {resource.name for resource in declared if resource.type == _READER}
        for version in root.store.history.versions()[::-1][:_VERSIONS_SEARCHED] if lost else ():
            if lost and (names := lost & _reader_names(earlier := root.store.history.load(version))):
                lost -= names
                yield earlier


def _reader_names(state: State) -> set[str]:
    resources = (address.instance.resource for address in state.objects)
    return {resource.name for resource in resources if resource.type == _READER}


async def learn_stored(root: Root, *states: State, is_trusted: bool = True) -> None:
    """For a command that shows stored values without planning. Only the code tells what is public."""
    await learn_upstream(root, *states, is_trusted=is_trusted)
    if current():
        with suppress(TrueupError):
            _ = root.code.edited({}).config


async def schema_paths(root: Root, *states: State) -> SchemaPaths:
    """A provider that can't be started earns a warning, since the state's own marks are still of use."""
    await learn_stored(root, *states)
    schemas: dict[ProviderSource, ProviderSchema] = {}
    async with Plugins(root) as plugins:
        plugins.serve(*states)
        for source in sorted({source for state in states for source in state_requirements(state)}):
            try:
                schemas |= await plugins.schemas([source])
            except TrueupError:
                detail = 'Only what the state marks as sensitive counts as a secret. Run "trueup init".'
                root.warn(warning(f"The schema of {source.short} is not available", detail))

    def paths(address: ObjectAddress, stored: StoredObject) -> Iterable[Path]:
        resource, provider = address.instance.resource, schemas.get(stored.provider.source)
        schema = provider.types[resource.mode].get(resource.type) if provider else None
        if schema is None or not schema.block.has_sensitive:
            return ()
        with suppress(TrueupError, ValueError):
            return marked_paths(decode_object(stored, schema))
        # It was written with another version of the schema, so whatever may hold a secret counts as one.
        block = schema.block
        names = [name for name, attribute in block.attributes.items() if attribute.sensitive]
        names += [name for name, child in block.children.items() if child.block.has_sensitive]
        return [(name,) for name in names]

    return paths
