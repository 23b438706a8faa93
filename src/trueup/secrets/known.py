"""The secrets of one run, and the decision whether a text gives one away."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trueup.secrets.reach import SHORTEST_IN_TEXT, Reach

if TYPE_CHECKING:
    from trueup.secrets.code import Code
    from trueup.secrets.matching import Match, Matcher

MASK = "(sensitive value)"


class Secrets:
    def __init__(self) -> None:
        self.shows_all = False
        """Whether the user has asked to see sensitive values. It has no say in what an edit may write."""
        self.texts: set[str] = set()
        self.singled_out: set[str] = set()
        """In lower case, those that were declared secret alone, and not as part of a sensitive object."""
        self.by_argument: dict[str, set[str]] = {}
        """What the arguments that a schema calls sensitive have held, by each argument's name."""
        self.public_outputs: dict[str, set[str]] = {}
        """By the address of each `terraform_remote_state` that was read, its outputs that are not secret."""
        self._unindexed: list[str] = []
        self._lessons: list[Callable[[], None]] = []
        self._exemptions: list[Callable[[], None]] = []
        self._released: set[str] = set()
        self._released_text = ""
        self._names = set(MASK.strip("()").split())  # A text may be hidden twice.

    @cached_property
    def code(self) -> Code:
        """The run's modules, which say what is public."""
        from trueup.secrets.code import Code

        return Code(self.by_argument)

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            if text not in self.texts and text.strip():
                self.texts.add(text)
                self._unindexed.append(text)

    def release(self, texts: Iterable[str]) -> None:
        """Show these, and the secrets in them, as `nonsensitive()` asks."""
        for text in texts:
            if text not in self._released:
                self._released.add(text)
                self._released_text += f"\0{text.lower()}\0"

    def keep_readable(self, names: Iterable[str]) -> None:
        """Leave these parts of addresses alone in text."""
        self._names.update(name.lower() for name in names)

    def learn_later(self, lesson: Callable[[], None]) -> None:
        """Put off a search for secrets until something is about to be shown."""
        self._lessons.append(lesson)

    def exempt_later(self, exemption: Callable[[], None]) -> None:
        """Put off calls of `release` and `keep_readable` until a secret has been found in some text."""
        self._exemptions.append(exemption)

    def __bool__(self) -> bool:
        """Whether any secret is known."""
        while self._lessons:
            self._lessons.pop()()
        return bool(self.texts)

    def holds(self, value: str) -> bool:
        """Whether a value is a secret, at any length, or has one in it."""
        return not self.shows_all and any(not self._is_released(m.text) for m in self.within(value))

    def within(self, value: str) -> Iterator[Match]:
        """The secrets in a value that the code doesn't spell out, even those that the user asked to see."""
        if not self:
            return
        if whole := self._index.whole(value):
            self._gather_exemptions()
            if not self.code.has_literal(value):
                yield whole
        yield from self._matches(value, Reach.WORDS)

    def hide(self, text: str, reach: Reach = Reach.DISTINCTIVE) -> str:
        """The text with `MASK` in place of each secret. Those that overlap leave nothing showing."""
        if self.shows_all or not self:
            return text
        pieces, shown_from = [], 0
        for match in self._matches(text, reach):
            if not self._is_released(match.text):
                if match.start >= shown_from:
                    pieces += [text[shown_from : match.start], MASK]
                shown_from = max(shown_from, match.start + len(match.text))
        return "".join([*pieces, text[shown_from:]])

    def hide_data(self, data: Any) -> Any:
        """Plain data with `hide` applied to its strings, so that its JSON stays valid."""
        return _map_strings(data, self.hide) if self and not self.shows_all else data

    def _matches(self, text: str, reach: Reach) -> Iterator[Match]:
        for match in self._index.search(text, reach):
            self._gather_exemptions()
            if match.text not in self._names and not self.code.has_word(match.text):
                yield match

    def _is_released(self, folded: str) -> bool:
        # A short secret is inside many a text by chance, so it must have been released whole.
        return (folded if len(folded) >= SHORTEST_IN_TEXT else f"\0{folded}\0") in self._released_text

    def _gather_exemptions(self) -> None:
        while self._exemptions:
            self._exemptions.pop()()

    @property
    def _index(self) -> Matcher:
        while self._unindexed:
            self._matcher.add(self._unindexed.pop())
        return self._matcher

    @cached_property
    def _matcher(self) -> Matcher:
        from trueup.secrets.matching import Matcher

        return Matcher(self.singled_out)


_CURRENT: ContextVar[Secrets] = ContextVar("secrets")


def current() -> Secrets:
    """The secrets of the run that is going on. Outside any, what is learned is kept only by the caller."""
    secrets = _CURRENT.get(None)
    return Secrets() if secrets is None else secrets


@contextmanager
def own_secrets(earlier: Secrets | None = None) -> Iterator[Secrets]:
    """Begin a run, or go back to an `earlier` one. The tasks that it starts share what it learns."""
    token = _CURRENT.set(secrets := Secrets() if earlier is None else earlier)
    try:
        yield secrets
    finally:
        _CURRENT.reset(token)


def _map_strings(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {_map_strings(key, change): _map_strings(item, change) for key, item in data.items()}
    return [_map_strings(item, change) for item in data] if isinstance(data, list | tuple) else data
