"""One root, planned by trueup and by another tool in turn."""

from __future__ import annotations

import time
from dataclasses import dataclass

from trueup.base.diagnostics import Problems, TrueupError, error, warning
from trueup.comparing.plans import Difference, Gap, PlanJson, Section, differences, parse_plan, plan_entries
from trueup.comparing.tool import TimedPlan, Tool
from trueup.engine.changes import PlanOptions
from trueup.render.json.plan import plan_json
from trueup.run.root import Root, no_such_workspace
from trueup.run.session import open_session
from trueup.secrets.marking import hidden_diagnostic
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.setup.init import current_backend
from trueup.values.json import dumps

_STORE_EMPTY_STATES = ("azurerm", "gcs", "kubernetes")
"""The backends in which Terraform and OpenTofu create even the default workspace's state as they open it."""


@dataclass(frozen=True)
class Comparison:
    tool: str
    version: str
    our_seconds: float
    their_seconds: float
    instances: int
    """How many were compared: those that either plan lists."""
    changing: int
    """How many of those trueup would act on."""
    differences: list[Difference]
    varying: list[Difference]
    """Where the plans differ, but so do two of the other tool's own."""


async def compare(root: Root, options: PlanOptions, tool: Tool) -> Comparison:
    """Raises if either tool fails to plan."""
    _refuse_other_backend(root, tool)
    root.store.check_runs_locally()  # Otherwise the other tool would upload the code, and queue a run.
    _refuse_missing_state(root, tool)
    version = await tool.version()
    their_failure = None
    try:
        theirs = await tool.plan()
    except TrueupError as problem:
        if tool.stop.is_set():
            raise
        their_failure = problem
    # Even after that failure, since only a plan finds the secrets that its message may quote.
    problems = Problems()
    with problems.collect():
        ours = await _our_plan(root, options, tool)
    if their_failure:
        if not problems.diagnostics:
            detail = f"Unless {tool.name} only lacks its init, this is a difference between the tools."
            root.warn(warning(f"trueup made a plan, and {tool.name} could not", detail))
        problems.add(_without_secrets(their_failure))
    try:
        problems.raise_if_any()
    except TrueupError:
        if not their_failure and not tool.stop.is_set():
            detail = "Unless the cause has passed, this is a difference between the tools."
            root.warn(warning(f"{tool.name} made a plan, and trueup could not", detail))
        raise

    found, varying = differences(ours.json, theirs.json), list[Difference]()
    if found:
        try:
            again = await tool.plan()
        except TrueupError as problem:
            raise _without_secrets(problem) from None
        found, varying = split_varying(found, ours.json, theirs.json, again.json)
    our_entries, their_entries = (plan_entries(plan.json)[Section.RESOURCE] for plan in (ours, theirs))
    return Comparison(
        tool.name,
        version,
        ours.seconds,
        theirs.seconds,
        instances=len(our_entries.keys() | their_entries.keys()),
        changing=sum(entry["actions"] != "no-op" for entry in our_entries.values()),
        differences=found,
        varying=varying,
    )


def split_varying(
    found: list[Difference], ours: PlanJson, first: PlanJson, second: PlanJson
) -> tuple[list[Difference], list[Difference]]:
    """The differences from a tool's `first` plan that stand, and those that its `second` puts in doubt."""
    moved = {one[:3]: one.theirs for one in differences(first, second)}
    other_actions = {one[:2] for one in differences(ours, second) if one.path == ("actions",)}

    def varies(one: Difference) -> bool:
        if one[:2] in other_actions:  # An action is never excused for being a third one.
            return False
        if one[:3] in moved:  # Nor is a null or an unknown, where both of the tool's plans have a value.
            return _has_value(one.ours) in (_has_value(one.theirs), _has_value(moved[one[:3]]))
        return any((*one[:2], one.path[:end]) in moved for end in range(len(one.path)))

    return [one for one in found if not varies(one)], [one for one in found if varies(one)]


def _has_value(data: object) -> bool:
    return data is not None and not isinstance(data, Gap)


def _refuse_other_backend(root: Root, tool: Tool) -> None:
    """trueup can use an environment's backend without `init`. The other tool knows only the recorded one."""
    code = root.code
    if root.backend != current_backend(code.folder.saved_backend, code.module.backend, code.scope):
        raise error(
            "The folder is set up for another backend",
            f'{tool.name} would read another state. Run "{tool.name} init -reconfigure" with this '
            "environment's -backend-config, and compare one environment at a time.",
        )


def _refuse_missing_state(root: Root, tool: Tool) -> None:
    """Even with no lock to take, the other tool creates a workspace that it doesn't find."""
    if root.backend.type in _STORE_EMPTY_STATES:
        if not root.store.bundle().find_stored().plain:
            raise error(
                "There is no state yet",
                f"{tool.name} would store an empty one, and a comparison changes nothing. "
                f'If workspace "{root.workspace}" is the right one, run "{tool.name} init" there first.',
            )
    elif root.workspace != DEFAULT_WORKSPACE and root.workspace not in root.storage.workspaces():
        raise no_such_workspace(root.workspace)


async def _our_plan(root: Root, options: PlanOptions, tool: Tool) -> TimedPlan:
    began = time.monotonic()
    async with open_session(root, "compare", tool.stop, read_only=True) as session:
        plan = await session.plan(options)
    seconds = time.monotonic() - began
    if root.store.bundle().find().replays:
        detail = (
            f"trueup planned with the journal of a run that has not finished, which {tool.name} can't read. "
            'Once that run has ended, "trueup plan" puts its work into the state. Then compare again.'
        )
        root.warn(warning("The tools planned from different states", detail))
    return TimedPlan(parse_plan(dumps(plan_json(plan, root.config))), seconds)


def _without_secrets(problem: TrueupError) -> TrueupError:
    return TrueupError(map(hidden_diagnostic, problem.diagnostics))
