"""One resource instance while a walk works on it, and the reports that name it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from trueup.base.addresses import Instance, Key, ObjectAddress
from trueup.base.diagnostics import Diagnostic, error
from trueup.engine.evaluation.frame import Frame
from trueup.engine.events import Activity, Finished, Listener, Started
from trueup.engine.graph.decoder import Decoder
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.shapes import mark_sensitive, without_write_only
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Reference
from trueup.secrets.known import Secrets
from trueup.secrets.learning import learn_texts
from trueup.secrets.reach import Reach
from trueup.secrets.texts import marked_texts
from trueup.values.paths import Pin, marked_paths, path_text, put_or_drop
from trueup.values.value import ANY_EPHEMERAL, EPHEMERAL, NULL, Value


@dataclass(eq=False, slots=True)
class Subject:
    address: Instance
    node: ResourceNode
    frame: Frame
    scope: Scope
    config: Value = NULL
    """With its marks, once `configure` has run."""
    pins: Sequence[Pin] = ()
    """Put in the configuration once it is evaluated."""
    siblings: Mapping[Key, Value] = field(default_factory=dict)
    """The values of its block's instances that are done."""

    def configure(self, stored: bool = True) -> Value:
        """Evaluate the block. If it will be `stored`, only write-only arguments may be ephemeral."""
        self.config = self.node.decoder.decode(self.scope)
        for pin in self.pins:
            self.config = put_or_drop(self.config, *pin)
        if stored and self.config.flags & ANY_EPHEMERAL:
            for path in marked_paths(without_write_only(self.node.schema.block, self.config), EPHEMERAL):
                name = path_text(path).lstrip(".")
                detail = f'"{name}" is stored in state, so it can\'t be ephemeral. Use a write-only argument.'
                raise error("Invalid use of ephemeral value", detail, self.node.decoder.span_of(path))
        return self.config

    def with_self(self, value: Value) -> Scope:
        """The scope of its provisioners and postconditions, once it has this value."""
        return _OwnScope(self, value)

    def place(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        if not diagnostics:
            return []
        config = mark_sensitive(self.node.schema.block, self.config)
        return placed(diagnostics, self.node.decoder, str(self.address), config)


class _OwnScope(Scope):
    """Gives `self`, and the block's own name, which has no value in its module until the block is done."""

    __slots__ = ("_subject",)

    def __init__(self, subject: Subject, value: Value) -> None:
        super().__init__({"self": value}, subject.scope.functions, subject.scope)
        self._subject = subject

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        subject = self._subject
        referent = subject.frame.module.known.get(reference)
        if referent is None or referent.node is not subject.node:
            return super().resolve(reference)
        values = {**subject.siblings, subject.address.key: self.names["self"]}
        return subject.frame.expansions[subject.node].assemble(values), referent.steps


def placed(
    diagnostics: Iterable[Diagnostic], decoder: Decoder | None, address: str, *secret: Value
) -> list[Diagnostic]:
    """Give a provider's diagnostics their place, and hide any marked text of `secret` that they repeat."""
    own, found = Secrets(), []
    learn_texts(own, (text for value in secret for text in marked_texts(value)), with_pieces=True)
    for each in diagnostics:
        if each.span is None:
            summary, detail = (own.hide(text, Reach.WORDS) for text in (each.summary, each.detail))
            span = decoder.span_of(each.path or ()) if decoder else None
            each = replace(each, summary=summary, detail=detail, span=span, address=each.address or address)
        found.append(each)
    return found


@dataclass(slots=True)
class Outcome:
    value: Value


@contextmanager
def announced(
    emit: Listener, activity: Activity, address: ObjectAddress, before: Value = NULL
) -> Iterator[Outcome]:
    """Emit the start and the end of some work. Set the outcome's value before leaving."""
    emit(Started(activity, address, before))
    outcome, start, failed = Outcome(NULL), time.monotonic(), True
    try:
        yield outcome
        failed = False
    finally:
        emit(Finished(activity, address, outcome.value, time.monotonic() - start, failed))
