"""Asking a provider what one managed instance's configuration would do to its object."""

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Mode
from trueup.base.diagnostics import error
from trueup.engine.calls.gate import Turn
from trueup.engine.changes import Action, Reason
from trueup.engine.contract import enforce, plan_breaches, write_only_breaches
from trueup.engine.evaluation.ignoring import ignore_changes
from trueup.engine.evaluation.reading import with_marks
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.planning.compressed import doubts_of_digests, with_stored_compression
from trueup.engine.planning.proposal import propose
from trueup.engine.shapes import normalize_blocks
from trueup.providers.protocol import Planned, Remote
from trueup.schema import Block
from trueup.values.equality import same
from trueup.values.paths import Path, find, marked_paths, path_text
from trueup.values.value import ANY_SENSITIVE, NULL, Value, null


class Diff(NamedTuple):
    action: Action
    planned: Planned
    after: Value
    """The planned value with its marks."""
    replace_paths: tuple[Path, ...] = ()
    reason: Reason | None = None


async def diff(
    walk: Walk,
    subject: Subject,
    turn: Turn,
    prior: Remote,
    force: Reason | None = None,
    tainted: bool = False,
) -> Diff:
    """The subject must be configured. `force` is a reason to replace whatever changed."""
    node, connection = subject.node, turn.connection
    shape, config = node.schema.block, subject.config.deeply_unmarked()
    walk.report(subject.place(await turn.validate(Mode.MANAGED, config)))
    meta = walk.providers.meta(subject, connection)

    async def ask(current: Remote, written: Value = config) -> Planned:
        wanted = ignore_changes(node.block, shape, current.value, written)
        proposed = propose(shape, current.value, wanted)
        planned = await turn.plan(current, proposed, wanted, meta)
        if planned.warnings:
            walk.report(subject.place(planned.warnings))
        if planned.legacy and planned.value.is_present:
            enforce(
                "Provider produced invalid plan",
                connection.address,
                write_only_breaches(shape, planned.value),
            )
            value = ignore_changes(
                node.block, shape, current.value, normalize_blocks(shape, planned.value), planned=True
            )
            return planned._replace(value=value)
        # The usual reply, that nothing changes where the code asks for no change, can break no rule.
        if shape.has_write_only or not (planned.value is current.value and proposed == current.value):
            breaches = plan_breaches(shape, current.value, wanted, planned.value)
            enforce("Provider produced invalid plan", connection.address, breaches)
        return planned

    replace = Action.CREATE_THEN_DELETE if node.create_before_destroy else Action.DELETE_THEN_CREATE
    if not node.block.destroy:
        replace = Action.FORGET_THEN_CREATE
    if prior.value.is_null or tainted:
        planned = await ask(Remote(null(shape.type)))
        after = with_marks(subject, planned.value)
        return (
            Diff(Action.CREATE, planned, after, (), force if force is Reason.TRIGGERED else None)
            if prior.value.is_null
            else Diff(replace, planned, after, (), force)
        )

    before = prior.value.deeply_unmarked()
    planned = await ask(prior._replace(value=before))
    if not same(before, planned.value) and (kept := with_stored_compression(before, config)) is not config:
        planned = await ask(prior._replace(value=before), kept)
    paths = tuple(sorted(_really_changed(subject, before, planned), key=_peers_order))
    if paths or force:
        walk.report(subject.place(list(doubts_of_digests(before, config, paths))))
        planned = await ask(Remote(null(shape.type), planned.private))
        return Diff(
            replace, planned, with_marks(subject, planned.value), paths, force or Reason.CANNOT_UPDATE
        )
    after = with_marks(subject, planned.value, prior.value)
    unchanged = same(before, planned.value) and _same_marks(prior.value, after)
    return Diff(Action.NOOP if unchanged else Action.UPDATE, planned, after)


def _same_marks(first: Value, second: Value) -> bool:
    return not (first.flags | second.flags) & ANY_SENSITIVE or marked_paths(first) == marked_paths(second)


def _really_changed(subject: Subject, before: Value, planned: Planned) -> Iterator[Path]:
    """Providers name every attribute that would force a replacement, not only those that do."""
    shape = subject.node.schema.block
    for path in dict.fromkeys(planned.requires_replace):
        old, new = find(before, path), find(planned.value, path)
        if old is None and new is None:
            if planned.legacy:
                continue
            detail = (
                f"It asks for a replacement because of {path_text(path)}, which doesn't exist. "
                "This is a bug in the provider."
            )
            raise error("Provider produced invalid plan", detail)
        # A write-only argument is null on both sides, so only the provider can tell that it changed.
        if not same(old or NULL, new or NULL) or _is_write_only(shape, path):
            yield path


def _is_write_only(shape: Block, path: Path) -> bool:
    for name in (step for step in path if isinstance(step, str)):
        if name in shape.attributes and shape.attributes[name].write_only:
            return True
        if name not in shape.children:
            break
        shape = shape.children[name].block
    return False


def _peers_order(path: Path) -> int:
    """The peers list paths by the signed CRC-64/ISO of their attribute names, and scripts compare the
    lists."""
    ones = crc = 2**64 - 1
    for byte in "".join(step if isinstance(step, str) else "#" for step in path).encode():
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xD800000000000000 * (crc & 1)
    return int.from_bytes((crc ^ ones).to_bytes(8), signed=True)
