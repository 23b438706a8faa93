"""From the three values of one object to its findings."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from trueup.drift.detect.importable import Addresses, own_region
from trueup.drift.detect.noise import is_noise
from trueup.drift.detect.siblings import Siblings, elements
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.survey import Observation
from trueup.engine.evaluation.ignoring import ignored_parts
from trueup.knowledge.model import Filled, Plain
from trueup.values.json import to_plain
from trueup.values.likeness import alike, is_blank, is_zero, missing
from trueup.values.paths import Path, find, overlaps, path_keys, step_key, within
from trueup.values.types import Type
from trueup.values.value import NULL, Value


class Classifier:
    def __init__(self, seen: Observation, tainted: bool, siblings: Siblings, addresses: Addresses) -> None:
        self._seen = seen
        self._tainted = tainted
        self._siblings = siblings
        self._addresses = addresses
        self._type = seen.address.resource.type

    def findings(self) -> Iterator[Finding]:
        seen = self._seen
        if whole := self._as_a_whole():
            yield whole
        if seen.state.is_null or seen.live.is_null:
            return
        changed = seen.hand_changes()
        if seen.edited:
            mode = (seen.knowledge.files[self._type].mode,)
            changed = [(seen.edited,), *(path for path in changed if path == mode)]
        reported: list[Path] = []
        for path in [*self._without_echoes(changed), *self._open_to_strays(changed)]:
            for finding in () if is_noise(seen, path, changed) else self._changed(path):
                reported.append(path)
                yield finding
        if seen.subject:
            for path in self._without_echoes(seen.pending(seen.from_state, seen.state)):
                is_settled = overlaps(seen.echoed(path) or path, reported) or overlaps(path, reported)
                if not is_settled and not self._is_ignored(path):
                    yield self._at(path, Kind.UNAPPLIED)

    def _open_to_strays(self, changed: list[Path]) -> Iterator[Path]:
        """The attributes that hold only what siblings put there. They are checked whatever the state says."""
        seen, names = self._seen, {path[0] for path in changed}
        for name, filled in seen.knowledge.filled_in(self._type).items():
            is_candidate = filled.starts_empty and seen.subject and name not in names
            if is_candidate and not is_zero(find(seen.live, (name,))) and self._is_left_to_siblings((name,)):
                yield (name,)

    def _as_a_whole(self) -> Finding | None:
        seen = self._seen
        kind = Kind.UNAPPLIED
        if seen.state.is_null:
            reason = "is new in the code" if seen.live.is_null else "is to be imported"
        elif seen.subject is None and seen.live.is_null:
            kind, reason = Kind.SETTLED, "is gone, and no longer in the code"
        elif seen.subject is None:
            reason = "is no longer in the code"
        elif seen.live.is_null and self._type in seen.knowledge.expiring:
            reason = "has expired, and is due to be created again"
        elif seen.live.is_null:
            kind, reason = Kind.DELETED, ""
        elif seen.is_back:
            reason = "was made again by hand after it had left the state, so import it before an apply"
        elif self._tainted:
            reason = "is tainted, and is due to be replaced"
        else:
            return None
        return Finding(seen.address, kind, None, seen.code_at(()), seen.state, seen.live, reason=reason)

    def _without_echoes(self, paths: list[Path]) -> list[Path]:
        def is_echo(path: Path) -> bool:
            source = self._seen.echoed(path)
            return source is not None and is_zero(self._seen.code_at(path)) and overlaps(source, paths)

        return [path for path in paths if not is_echo(path)]

    def _changed(self, path: Path) -> Iterator[Finding]:
        seen = self._seen
        filled = seen.knowledge.filled_in(self._type).get(str(path[0]))
        claims = self._siblings.claims(filled, self._parent, seen.knowledge) if filled else set()
        if filled and self._is_left_to_siblings(path[:1]):
            if claims is not None:
                yield from self._added(path, filled, claims)
        elif not (filled and self._is_claimed(path, filled, claims)) and (kind := self._kind(path)):
            yield self._at(path, kind)

    def _is_left_to_siblings(self, path: Path) -> bool:
        """Whether the code has no say in an attribute. `ingress = []` is a say."""
        seen = self._seen
        code = seen.code_at(path)
        is_unset = code.is_null or (is_zero(code) and path[0] in seen.schema.block.blocks)
        if not is_unset or (find(seen.state, path) or NULL).type.is_keyed:
            return False
        return seen.subject is None or all(
            seen.agrees(planned, actual, path)
            for planned, actual in ((seen.from_live, seen.live), (seen.from_state, seen.state))
        )

    def _added(self, path: Path, filled: Filled, claims: set[Hashable]) -> Iterator[Finding]:
        """What was taken away is left out: a sibling reports it, or was destroyed since the last refresh."""
        state, live = (each.data[path[0]] for each in (self._seen.state, self._seen.live))
        kind = Kind.IGNORED if self._is_ignored(path) else Kind.CHANGED
        if filled.identify is None:
            if not is_blank(live) and not filled.is_default(self._parent):
                finding = self._at(path, kind, self._importable(filled, live))
                yield replace(finding, state=NULL) if alike(finding.state, finding.live) else finding
            return
        added = missing(
            self._unclaimed(filled, live, claims), () if filled.starts_empty else elements(filled, state)
        )
        if added and filled.adopt is None:
            yield self._at(path[:1], kind)
            return
        for element in added:
            yield Finding(
                self._seen.address, kind, path[:1], live=element, importable=self._importable(filled, element)
            )

    def _is_claimed(self, path: Path, filled: Filled, claims: set[Hashable] | None) -> bool:
        """Whether siblings account for all of a difference in an attribute that the code also sets."""
        if not claims:
            return claims is None and is_zero(self._seen.code_at(path[:1]))
        state, live = (each.data[path[0]] for each in (self._seen.state, self._seen.live))
        if live.type.is_keyed:
            return len(path) > 1 and step_key(path[1]) in claims
        before, after = (self._unclaimed(filled, each, claims) for each in (state, live))
        return not missing(before, after) and not missing(after, before)

    def _unclaimed(self, filled: Filled, value: Value, claims: set[Hashable]) -> list[Value]:
        identify = filled.identify
        assert identify
        return [
            each for each in elements(filled, value) if identify(self._parent, _plain(each)) not in claims
        ]

    def _importable(self, filled: Filled, value: Value) -> Importable | None:
        if filled.adopt is None:
            return None
        seen, (type, id, label) = self._seen, filled.adopt(self._parent, _plain(value))
        if seen.knowledge.id_in_region and (region := own_region(seen)):
            id = seen.knowledge.id_in_region.format(id=id, region=region)
        label = "" if value.deep_marks else label
        address = self._addresses.beside(seen.address, type, label, (seen.provider, id))
        return Importable(address, seen.provider, id)

    def _kind(self, path: Path) -> Kind | None:
        seen = self._seen
        if self._is_ignored(path):
            return Kind.IGNORED
        # A default tag is set through the echo alone.
        echoes = [(echo, *path[1:]) for echo, source in seen.echoes.items() if source == path[0]]
        is_default = len(path) == 2 and seen.code_at(path).is_null
        places = [path, *(echo for echo in echoes if is_default and _has_key(seen.from_state, echo))]
        with_state = all(seen.agrees(seen.from_state, seen.state, place) for place in places)
        with_live = all(seen.agrees(seen.from_live, seen.live, place) for place in places)
        if not with_state:
            return Kind.SETTLED if with_live else Kind.CONFLICT
        code = seen.code_at(path)
        # If the provider is content with both, they are two spellings of what the code says.
        is_respelt = not seen.edited and path[0] not in seen.mirrors
        is_spelling = is_respelt and with_live and not is_zero(code) and _is_plain(code.type)
        return None if is_spelling and find(seen.from_live, path) == find(seen.live, path) else Kind.CHANGED

    def _is_ignored(self, path: Path) -> bool:
        # The provider creates anew what it reads as gone, whatever ignore_changes says.
        if self._seen.subject is None or self._seen.reads_as_gone:
            return False
        block, paths = self._seen.subject.node.block, (path, self._seen.echoed(path) or path)
        parts = [
            part for side in (self._seen.state, self._seen.live) for part in ignored_parts(block, side, side)
        ]
        if telltale := self._seen.telltale_at(path):
            # Code that ignores a secret's data expects others to write it.
            arguments = {*telltale.rewrite, *telltale.repeats}
            if any(part and part[0] in arguments for part in parts):
                return True
        return block.ignore_all or any(within(each, part) for part in parts for each in paths)

    def _at(self, path: Path, kind: Kind, importable: Importable | None = None) -> Finding:
        seen = self._seen
        state, live = (find(each, path) or NULL for each in (seen.state, seen.live))
        code = seen.code_at(path)
        if telltale := seen.telltale_at(path):
            for name in telltale.repeats if path_keys(path) in telltale.shown[:1] else ():
                code = code.marked(seen.code_at((name,)).deep_marks)
        if source := seen.echoed(path):
            if kind is Kind.UNAPPLIED and code.is_null:
                code = find(seen.from_state, path) or NULL  # As from the provider's default tags.
            # An echo repeats a secret without its mark.
            code = code.marked(
                seen.code_at(source).deep_marks | (find(seen.state, source) or NULL).deep_marks
            )
        return Finding(seen.address, kind, path, code, state, live, importable=importable)

    @cached_property
    def _parent(self) -> Plain:
        parent: Plain = _plain(self._seen.live)
        return parent


def _has_key(value: Value, path: Path) -> bool:
    return not isinstance(path[-1], str) and (find(value, path) or NULL).is_present


def _plain(value: Value) -> Any:
    return to_plain(value.deeply_unmarked())


def _is_plain(type: Type) -> bool:
    return type.is_primitive or (type.is_collection and type.element.is_primitive)
