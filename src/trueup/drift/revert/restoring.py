"""Puts back a setting that no block manages, where deleting it would not undo the change.

A stopped machine is started, and a bucket's public access block is turned on again. The setting is changed
through its own resource type, and never enters the state, so there is nothing for the journal to cover.
"""

from __future__ import annotations

from typing import NamedTuple

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Severity, TrueupError
from trueup.drift.detect.importable import read_importable
from trueup.drift.findings import Importable
from trueup.drift.survey import Survey
from trueup.engine.calls.connections import connect
from trueup.engine.changes import Action, Change
from trueup.engine.evaluation.subject import announced
from trueup.engine.events import Activity
from trueup.engine.planning.proposal import propose
from trueup.engine.shapes import configurable
from trueup.providers.protocol import Planned
from trueup.values.json import from_plain
from trueup.values.value import Value, object_of


class Restoration(NamedTuple):
    change: Change
    """To show among those of the plan."""
    planned: Planned
    config: Value


async def plan_restoration(survey: Survey, importable: Importable) -> Restoration:
    assert importable.restore
    connection, type = survey.connections[importable.provider], importable.address.resource.type
    shape = connection.schema.types[Mode.MANAGED][type].block
    remote = await read_importable(survey, importable)
    live = remote.value.deeply_unmarked()
    restored = {name: from_plain(value, live.data[name].type) for name, value in importable.restore.items()}
    config = object_of(configurable(shape, live).data | restored)
    async with survey.gate.turn(connection, type, "plan") as turn:
        proposed = propose(shape, live, config)
        planned = await turn.plan(remote._replace(value=live), proposed, config, connection.no_meta)
    change = Change(importable.address, importable.provider, Action.UPDATE, live, planned.value)
    return Restoration(change, planned, config)


async def restore(survey: Survey, restoration: Restoration) -> None:
    """It configures the provider again, since an apply has ended those of the survey."""
    assert survey.planning
    change, planned, config = restoration
    run, settings = survey.planning.run, survey.connections[change.provider].config
    connection = await connect(run.providers, change.provider, settings, lambda _: None)
    async with survey.gate.turn(connection, change.address, "update") as turn:
        with announced(run.emit, Activity.UPDATE, change.object, change.before) as outcome:
            result = await turn.apply(change.before, planned, config, connection.no_meta)
            if any(diagnostic.severity is Severity.ERROR for diagnostic in result.diagnostics):
                raise TrueupError(result.diagnostics)
            outcome.value = result.value
