"""The short account, after a plan, of what it destroys or replaces and why."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from trueup.config.model import Config
from trueup.engine.changes import Change, Plan
from trueup.engine.graph.loading import load_graph
from trueup.refactor.causes import Causes, Versions, fate
from trueup.refactor.doubts import Owners
from trueup.refactor.pairing import Pairing, arrivals, departures
from trueup.render.style import Ink, Style, counted, one_line
from trueup.run.session import Session
from trueup.state.provider_versions import read_provider_versions

MOST_ENTRIES = 10
_MOST_CAUSES = 3
_MOST_TYPES = 8


async def summary_text(session: Session, plan: Plan, style: Style) -> str:
    """For a plan that deletes something. It avoids the phrases that scripts count in the plan's own text."""
    graph = await load_graph(session.run(), session.state, quiet=True)
    applied = read_provider_versions(session.locked.bundle.sidecar) if session.locked else {}
    causes = Causes(plan, graph, session.state, Versions(applied, session.plugins.versions))
    doomed = [change for change in plan.changes if change.action.deletes]
    entries = _entries(doomed, causes)
    lines = [
        style.paint(f"Why this plan destroys or replaces {counted(len(doomed), 'object')}:", Ink.BOLD),
        "",
    ]
    for reasons, changes in entries[:MOST_ENTRIES]:
        first = changes[0]
        others = f" and {len(changes) - 1} more like it" if len(changes) > 1 else ""
        lines.append(f"  {style.paint(one_line(str(first.object)), Ink.BOLD)}{others}: {fate(first)}")
        lines += [f"    {one_line(reason)}" for reason in reasons]
    if rest := [change for _, changes in entries[MOST_ENTRIES:] for change in changes]:
        lines.append(f"  And {len(rest)} more: {_types(rest)}")
    if hint := _rename_hint(plan, session.root.config):
        lines += ["", style.wrap(one_line(hint))]
    return "\n".join([style.rule(), *lines, ""])


def _entries(doomed: Sequence[Change], causes: Causes) -> list[tuple[tuple[str, ...], list[Change]]]:
    """One for the instances of a block that share their reasons, with those that start a chain first."""
    alike = defaultdict(list)
    for change in sorted(doomed, key=lambda change: causes.origin(change) is not change):
        alike[change.address.block, fate(change), tuple(_reasons(change, causes))].append(change)
    return [(reasons, changes) for (_, _, reasons), changes in alike.items()]


def _reasons(change: Change, causes: Causes) -> Iterator[str]:
    found = causes.of(change)
    yield from (cause.text for cause in found[:_MOST_CAUSES])
    if len(found) > _MOST_CAUSES:
        yield f"and {counted(len(found) - _MOST_CAUSES, 'other attribute')}"
    origin = causes.origin(change)
    if origin is not change and causes.of(origin):
        yield f"root cause, in {origin.address.block}: {causes.of(origin)[0].text}"


def _types(changes: Sequence[Change]) -> str:
    counts = Counter(change.address.resource.type for change in changes).most_common()
    shown = [f"{count} {type}" for type, count in counts[:_MOST_TYPES]]
    if len(counts) > _MOST_TYPES:
        shown.append(counted(len(counts) - _MOST_TYPES, "other type"))
    return ", ".join(shown)


def _rename_hint(plan: Plan, config: Config) -> str:
    leaving, arriving = departures(plan, config), {change.address: change for change in arrivals(plan)}
    pairing = Pairing(config, leaving, arriving.values())
    suspects = pairing.pairs | {group.old[0]: group.new[0] for group in pairing.ambiguous}
    for doubt in list(Owners(plan, leaving, arriving).doubts(suspects)):
        del suspects[doubt.old]
    if not suspects:
        return ""
    old, new = next(iter(suspects.items()))
    return (
        f'This looks like a rename, such as of {old} to {new}. Run "trueup refactor" to write the moved '
        "blocks that keep the objects."
    )
