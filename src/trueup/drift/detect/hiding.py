"""Marks the secrets in findings, before any report or edit is made from them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from trueup.base.addresses import Instance
from trueup.drift.findings import Advice, Finding
from trueup.drift.survey import Observation
from trueup.run.root import Root
from trueup.secrets.appearance import LABELS, suspects
from trueup.secrets.known import current
from trueup.secrets.learning import learn_texts
from trueup.secrets.marking import live_tracer, traced, traced_live
from trueup.secrets.texts import plain_text, texts_in, unmarked_texts
from trueup.values.json import to_plain
from trueup.values.paths import child
from trueup.values.value import NULL, SENSITIVE, Value, tuple_of

_READABLE_BY_OTHERS = 0o044


async def learn_inputs(root: Root, variables: Mapping[str, Value]) -> None:
    """Learn the secrets in unmarked variables: by their names, and from a Terragrunt unit's dependencies."""
    given = {name: to_plain(value.deeply_unmarked()) for name, value in variables.items()}
    learn_texts(current(), suspects(given))
    if unit := root.code.folder.unit:
        from trueup.run.dependency_secrets import learn_for_drift

        await asyncio.to_thread(learn_for_drift, root, unit, given)


def with_secrets_marked(
    findings: Sequence[Finding], observations: Mapping[Instance, Observation]
) -> list[Finding]:
    """Every object is learned from first, since a password that is set in one may be pasted in another."""
    secrets, tracers = current(), {}
    for finding in findings:
        seen = observations.get(finding.address)
        if seen is None:
            tracers[finding.address] = live_tracer(finding.live)
        elif finding.address not in tracers:
            learn_texts(secrets, _successors(seen.state, seen.live), with_pieces=True)
            learn_texts(secrets, _private_additions(seen), with_pieces=True)
            tracers[finding.address] = live_tracer(tuple_of([seen.code, seen.state, seen.live]))
    marked = []
    for finding in findings:
        code, state, live = map(tracers[finding.address], (finding.code, finding.state, finding.live))
        if not secrets.shows_all and _held(live) - _held(code) - _held(state):
            live = traced_live(live, for_code=True)  # What was pasted by hand met no `nonsensitive()`.
        path = finding.path and tuple(
            step if isinstance(step, str) else traced(step) for step in finding.path
        )
        seen = observations.get(finding.address)
        if path and (path != finding.path or (seen and _is_private(seen) and path == (seen.edited,))):
            live = live.marked(SENSITIVE)
        finding = replace(finding, path=path, code=code, state=state, live=live)
        is_unwritable = finding.advice is Advice.ADOPT and finding.path and finding.brings_secret
        marked.append(replace(finding, advice=Advice.REVERT) if is_unwritable else finding)
    return marked


def _held(value: Value) -> set[str]:
    return {match.text for text in unmarked_texts(value) for match in current().within(text)}


def _successors(state: Value, live: Value) -> Iterator[str]:
    """What was put in the place of a secret by hand, even if that place has moved in its list."""
    if state.marks:
        yield from set(texts_in(live)) - set(texts_in(state))
    elif state.deep_marks and live.is_present and state.type.is_keyed:
        for key, part in state.data.items():
            yield from _successors(part, child(live, key) or NULL)
    elif state.deep_marks and live.is_present and live.type.is_sequence:
        before, after = ({item.deeply_unmarked(): item for item in side.data} for side in (state, live))
        for old in (item for plain, item in before.items() if item.deep_marks and plain not in after):
            for new in after.keys() - before.keys():
                yield from _successors(old, new) if _label(old) == _label(new) else ()


def _label(element: Value) -> list[str]:
    return [plain_text(child(element, name) or NULL) for name in LABELS]


def _is_private(seen: Observation) -> bool:
    """Whether it is an edited file that the code lets only its owner read."""
    mode = plain_text(child(seen.state, "file_permission") or NULL) if seen.edited else ""
    return bool(mode) and set(mode) <= set("01234567") and not int(mode, 8) & _READABLE_BY_OTHERS


def _private_additions(seen: Observation) -> Iterator[str]:
    if seen.edited and _is_private(seen):
        old, new = (plain_text(side.data[seen.edited]).splitlines() for side in (seen.state, seen.live))
        for line in set(new) - set(old):
            yield from (line.strip(), line.partition("=")[2].strip())
