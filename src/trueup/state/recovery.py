"""Rebuilding a state from its history and its journal, and going back to an earlier version."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trueup.base.addresses import ObjectAddress, Target
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.state.backend import Denied
from trueup.state.format.heading import read_heading
from trueup.state.format.model import State
from trueup.state.history import Version, last_accepted, short_name
from trueup.state.journal.unsettled import (
    Unsettled,
    carried_by,
    merge,
    object_id,
    still_unsettled,
    write_unsettled,
)
from trueup.state.locks.lease import LockOptions
from trueup.state.session.bundle import StateBundle, StateReading
from trueup.state.session.rescue import keep_damaged
from trueup.state.session.session import StateSession
from trueup.state.session.store import StateStore

_COMMAND = "state recover"


class Source(NamedTuple):
    """The earlier state that a recovery starts from."""

    name: str
    """What and where it is, for a message."""
    state: State


@dataclass
class Recovery:
    """What `state recover` would do. Nothing is written until `carry_out`."""

    session: StateSession
    state: State
    problem: str | None = None
    """`missing`, `empty` or `damaged`, if the state is to be rebuilt."""
    source: Source | None = None
    replayed: int = 0
    """How many of the journal's changes are added."""
    merged: list[ObjectAddress] = field(default_factory=list)
    remaining: list[Unsettled] = field(default_factory=list)
    """Creates that never answered, and objects whose address another has taken."""

    @property
    def has_work(self) -> bool:
        return bool(self.problem or self.replayed or self.merged)

    def carry_out(self) -> State:
        session = self.session
        session.unsettled = self.remaining
        if not self.problem:
            return session.save(self.state)
        found, cipher = session.found, session.bundle.cipher
        if found.damage and found.blob and found.blob.data.strip() and (self.source or not found.plain):
            keep_damaged(session.bundle.workdir, cipher.encrypt(found.plain or found.blob.data))
        return session.push(self.state, force=True)


@contextmanager
def recovering(
    store: StateStore, warn: Callable[[Diagnostic], None], locking: LockOptions
) -> Iterator[Recovery]:
    with store.locked(_COMMAND, warn, locking) as (bundle, lease):
        found = bundle.find()
        session = StateSession(bundle, found, lease, _COMMAND, warn)
        is_best = _is_best(bundle, found)
        for diagnostic in bundle.replacement_warnings(found) if is_best else ():
            warn(diagnostic)
        source = None if is_best else _best_source(bundle, found, warn)
        base = source.state if source else found.stored if is_best else State()
        rebuilt = replace(found, stored=base)
        recovery = Recovery(session, rebuilt.state().copy(), source=source)
        if rebuilt.replay and rebuilt.state() is not base:
            recovery.replayed = len(rebuilt.replay.changes)
        if source or found.damage:
            recovery.problem = "damaged" if found.damage else "missing" if found.blob is None else "empty"
            serials = [
                version.serial for version in bundle.history.versions() if version.lineage == base.lineage
            ]
            # Some servers take each serial only once, even that of a damaged state.
            serials.append(read_heading(found.blob.data).serial if found.blob else 0)
            recovery.state.serial = max(*serials, base.serial, found.replay.serial if found.replay else 0) + 1
        unsettled = rebuilt.unsettled(recovery.state)
        recovery.merged = merge(unsettled, recovery.state)
        recovery.remaining = still_unsettled(unsettled, recovery.state)
        yield recovery


def discard_unsettled(
    store: StateStore,
    warn: Callable[[Diagnostic], None],
    locking: LockOptions,
    targets: Sequence[Target] = (),
) -> None:
    """Stop naming what the state lacks at these addresses. With none, all goes, even what can't be read."""
    with store.locked(_COMMAND, warn, locking) as (bundle, lease):
        found = bundle.find() if targets else _find_what_is_readable(bundle)
        bundle.refuse_damage(found)
        session = StateSession(bundle, found, lease, _COMMAND, warn)
        dismissed = [] if targets else session.unsettled
        for target in targets:
            if not (items := [item for item in session.unsettled if target.contains(item.address.instance)]):
                raise error("Nothing to discard", f'No warning names {target}. "trueup plan" shows them all.')
            dismissed += items
        session.unsettled = [item for item in session.unsettled if item not in dismissed]
        session.take_in_journal()
        # A session puts up with a journal that it fails to remove, and with a list that it has not read.
        bundle.journal.retire()
        if not targets:
            with suppress(Denied):
                write_unsettled(bundle.sidecar, bundle.cipher, [])


def _find_what_is_readable(bundle: StateBundle) -> StateReading:
    found = bundle.find_stored()
    with suppress(TrueupError):
        found.replay = bundle.journal.read()
    bundle.journal.unreadable = None
    with suppress(TrueupError):
        found.carried = carried_by(found.plain, bundle.location)
    return found


def roll_back(session: StateSession, earlier: State) -> State:
    """Store an earlier version again, with its own lineage and a serial that is new to it."""
    if earlier.lineage == session.state.lineage:
        return session.save(earlier)
    versions = session.bundle.history.versions()
    serials = [version.serial for version in versions if version.lineage == earlier.lineage]
    return session.push(replace(earlier, serial=max([earlier.serial, *serials]) + 1), force=True)


def forgotten_by(earlier: State, current: State) -> list[ObjectAddress]:
    """The managed objects that going back would forget: those it lacks, and those replaced since."""
    return [
        address
        for address in current.managed_addresses()
        if object_id(earlier.objects.get(address)) != object_id(current.objects[address])
    ]


def _is_best(bundle: StateBundle, found: StateReading) -> bool:
    """Whether the history has nothing better than what is stored."""
    if not found.plain:
        return found.replays and not found.damage
    # A wrong checksum is often left by a tool that wrote a newer state, and didn't know of the table.
    return not bundle.lost_version(found) and not (found.damage and bundle.newer_version(found))


def _best_source(
    bundle: StateBundle, found: StateReading, warn: Callable[[Diagnostic], None]
) -> Source | None:
    """The newest version in the history, unless a backup shows that another tool has gone on from there."""
    versions = bundle.history.versions()
    best = _newest_good(bundle, versions, warn)
    known = {version.lineage for version in versions}
    for name, backup in sorted(bundle.backups().items()):
        if best is None or (backup.lineage == best.state.lineage and backup.serial > best.state.serial):
            best = Source(f"serial {backup.serial}, in {name}", backup)
        elif backup.managed_count and backup.lineage not in {best.state.lineage, *known}:
            detail = f'{name} has another lineage. If it is the right one, run "trueup state push {name}".'
            warn(warning("A backup holds an unrelated state", detail))
    if best is None and (versions or found.damage) and not found.replays:
        raise error(
            "Nothing to recover the state from",
            f"The history of {bundle.location} holds no version that can be read. Restore a backup.",
        )
    return best


def _newest_good(
    bundle: StateBundle, versions: list[Version], warn: Callable[[Diagnostic], None]
) -> Source | None:
    for version in reversed(versions):
        try:
            state = bundle.history.load(version)
        except TrueupError as problem:
            summary = f"Serial {version.serial} of the history can't be used"
            warn(warning(summary, problem.diagnostics[0].detail))
            continue
        if version.stray and (accepted := last_accepted(versions)):
            detail = (
                f"Serial {version.serial} was the last that was seen here, but it had taken the place of "
                f'another. For that one, run "trueup state rollback {short_name(versions, accepted)}".'
            )
            warn(warning("The newest version does not follow from the one before", detail))
        return Source(f"serial {version.serial}, of {version.time}", state)
    return None
