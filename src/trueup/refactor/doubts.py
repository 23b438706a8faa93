"""Pairs that a plan would accept, though they may well be two objects. Only a person may move those.

A plan says whether an object fits a block. It can't say whether the object was meant for it: any password of
16 characters fits, and `ignore_changes` makes anything fit.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import starmap
from typing import NamedTuple, TypeAlias

from trueup.base.addresses import Instance
from trueup.engine.changes import Change, Plan
from trueup.engine.evaluation.ignoring import ignored_parts
from trueup.engine.evaluation.subject import Subject
from trueup.refactor.evidence import LABELS, Pairs, is_namesake
from trueup.values.likeness import Loose, differing, is_empty
from trueup.values.paths import part_at, path_keys, within
from trueup.values.value import Value


class Doubt(NamedTuple):
    old: Instance
    new: Instance
    reason: str
    """A clause. It names attributes and addresses, and never a value."""


_Word: TypeAlias = str | int
_Renaming: TypeAlias = tuple[tuple[_Word, ...], tuple[_Word, ...]]
"""The words that an address loses, and those that it gets."""


def ignored_differences(before: Value, subject: Subject) -> list[str]:
    """The arguments in which a block asks for something else than the object has, and ignores that.

    Labels don't count, and nothing does if the object has the name that the block gives.
    """
    block, config = subject.node.block, subject.config
    if not (block.ignore_all or block.ignore_changes) or is_namesake(before, config):
        return []
    ignored = [()] if block.ignore_all else list(map(path_keys, ignored_parts(block, before, config)))
    names = {
        str(keys[0])
        for keys in differing(before, config, Loose.JSON_LAYOUT)
        if not is_empty(part_at(config, keys))
        and any(within(keys, part) or within(part, keys) for part in ignored)
    }
    return sorted(names - LABELS)


class Owners:
    """Judges whether a changed key is a new name for the same owner, or one owner replaced by another.

    The objects under one key stand or fall together. One that keeps its own name shows that the key was
    renamed, and one that is plainly another object shows that it was not. A secret needs the first.
    """

    def __init__(self, plan: Plan, old: Iterable[Change], new: Mapping[Instance, Change]) -> None:
        self._plan = plan
        self._old = {change.address: change for change in old}
        self._new = new
        self._by_word: defaultdict[_Word, list[Change]] = defaultdict(list)
        for change in self._old.values():
            for word in {*_keys(change.address), *_names(change.address)}:
                self._by_word[word].append(change)

    def doubts(self, pairs: Pairs) -> Iterator[Doubt]:
        alike: defaultdict[_Renaming, Pairs] = defaultdict(dict)
        for old, new in pairs.items():
            alike[_renaming(old, new)][old] = new
        for renaming, group in alike.items():
            if all(renaming) and not any(starmap(self._is_surely_one, group.items())):
                yield from self._unconfirmed(renaming, group, pairs)

    def _unconfirmed(self, renaming: _Renaming, group: Pairs, pairs: Pairs) -> Iterator[Doubt]:
        """`group` are the pairs of one renaming. Unless a named key changes, only secrets are at stake."""
        secrets = {old: new for old, new in group.items() if self._has_own_secret(old, new)}
        rekeyed = {
            old: new
            for old, new in group.items()
            if all(_difference(_named_keys(old), _named_keys(new)))
            and (old in secrets or not is_namesake(self._old[old].before, self._new[new].after))
        }
        if not (secrets or rekeyed):
            return
        if stranger := self._stranger(renaming, pairs, bool(rekeyed)):
            reason = f"{stranger} and {_renamed(stranger, renaming)} are different objects"
            yield from (Doubt(old, new, reason) for old, new in (secrets | rekeyed).items())
        elif holder := next((old for old in rekeyed if old in secrets), None):
            for old, new in rekeyed.items():
                subject = "it" if old in secrets else holder
                yield Doubt(
                    old, new, f"{subject} holds a secret, and nothing shows that both keys have one owner"
                )

    def _is_surely_one(self, old: Instance, new: Instance) -> bool:
        before, after = self._old[old].before, self._new[new].after
        return bool(is_namesake(before, after)) and not _differ(before, after)

    def _stranger(self, renaming: _Renaming, pairs: Pairs, is_rekeyed: bool) -> Instance | None:
        """An object that the same renaming would take to an address that is meant for another object."""
        for change in self._by_word[renaming[0][0]]:
            heir = self._new.get(_renamed(change.address, renaming))
            if heir and pairs.get(change.address, heir.address) == heir.address:
                is_named = is_namesake(change.before, heir.after)
                if is_named is False or (is_rekeyed and not is_named and _differ(change.before, heir.after)):
                    return change.address
        return None

    def _has_own_secret(self, old: Instance, new: Instance) -> bool:
        """Whether the provider made a secret for it, and would make another for a new object."""
        before, heir = self._old[old].before, self._new[new]
        return any(
            attribute.sensitive and not heir.after.data[name].is_known and not is_empty(before.data[name])
            for name, attribute in self._plan.schema(heir.provider, new).block.attributes.items()
        )


def _differ(before: Value, after: Value) -> bool:
    return any(keys[0] not in LABELS for keys in differing(before, after, Loose.PROVIDER_NOISE))


def _keys(address: Instance) -> list[_Word]:
    return [key for _, key in (*address.module, address[1:]) if key is not None]


def _named_keys(address: Instance) -> list[_Word]:
    """Without the indexes, which name nobody."""
    return [key for key in _keys(address) if isinstance(key, str)]


def _names(address: Instance) -> list[_Word]:
    return [*(name for name, _ in address.module), address.resource.name]


def _difference(old: list[_Word], new: list[_Word]) -> _Renaming:
    return tuple(word for word in old if word not in new), tuple(word for word in new if word not in old)


def _renaming(old: Instance, new: Instance) -> _Renaming:
    """Of the keys if one is changed, and otherwise of the names."""
    differences = (_difference(words(old), words(new)) for words in (_named_keys, _keys, _names))
    return next(filter(all, differences), ((), ()))


def _renamed(address: Instance, renaming: _Renaming) -> Instance:
    words = dict(zip(*renaming, strict=False))
    steps = [
        (str(words.get(name, name)), None if key is None else words.get(key, key))
        for name, key in (*address.module, (address.resource.name, address.key))
    ]
    name, key = steps.pop()
    return Instance(tuple(steps), address.resource._replace(name=name), key)
