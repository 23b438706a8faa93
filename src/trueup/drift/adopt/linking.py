"""Writes references to the objects that the code manages, in place of their literal IDs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from trueup.base.addresses import Instance, ModuleInstance, ProviderConfig, module_text
from trueup.base.diagnostics import Span
from trueup.config.files import Files
from trueup.drift.adopt.exposing import Exposer, outputs_of, routes
from trueup.drift.survey import Survey
from trueup.editing.origins.edits import Appendix, InFile, Place
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trail import EditCandidate, with_references
from trueup.editing.origins.writing import linked
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.digraph import reachable
from trueup.engine.planning.generate import argument_source
from trueup.hcl.writing.write import quote
from trueup.values.likeness import alike, document
from trueup.values.paths import part_at, parts
from trueup.values.types import STRING
from trueup.values.value import NULL, Value, string

_HANDLES = ("id", "arn", "name")
_FREE_TEXT = ("name", "description")


class NewBlock(NamedTuple):
    """A block that references are written into."""

    address: Instance
    provider: ProviderConfig
    parent: Instance
    """What it belongs to, or else itself."""
    links_freely: bool = True
    """If false, only whole arguments are references, and only to its parent or to what is managed already."""
    outputs: list[Appendix] | None = None
    """Collects the new outputs that its references need. None if it must do without any."""


class _Target(NamedTuple):
    """An object that code can refer to."""

    address: Instance
    provider: ProviderConfig
    live: Value
    code: Value
    is_adopted: bool = False


class _Handle(NamedTuple):
    target: _Target
    attribute: str

    @property
    def is_opaque(self) -> bool:
        """Whether the cloud made it up, so that the same text elsewhere is no coincidence."""
        value = self.target.live.data[self.attribute]
        return (
            self.attribute != "name"
            and not str(value.data).isdecimal()
            and value not in (self.target.code.data.values())
        )

    def is_meant_by(self, argument: str) -> bool:
        """Whether an argument names this kind of object, as `role` or `bucket_name` does."""
        noun = argument.removesuffix("s").removesuffix("_id").removesuffix("_arn").removesuffix("_name")
        return self.target.address.resource.type.endswith(f"_{noun}")


class Links:
    def __init__(self, survey: Survey, files: Files, may_edit: Callable[[str], bool]) -> None:
        self._survey = survey
        gone = {address.block for address, seen in survey.observations.items() if seen.live.is_null}
        self._exposer = Exposer(files, may_edit, gone)
        self._routes: dict[ModuleInstance, dict[str, str]] = {}
        self._refers_to: defaultdict[Instance, set[Instance]] = defaultdict(set)
        """Among the adopted objects. Two groups may admit each other, which code can't say by references."""

    def add_adopted(self, address: Instance, provider: ProviderConfig, live: Value, arguments: Value) -> None:
        """Let blocks refer to an object that is about to get a block with these arguments."""
        _index(self._handles, _Target(address, provider, live, arguments, is_adopted=True))

    def code(self, block: NewBlock, argument: str, value: Value) -> str:
        """The code for an argument of a new block."""
        is_list = value.type.is_sequence and value.is_present
        items = list(parts(value).values()) if is_list else [value]
        references = [self._reference(block, argument, item) for item in items]
        if not any(references):
            return self._linked_within(block, argument, value)
        codes = [
            reference or argument_source(item) for reference, item in zip(references, items, strict=True)
        ]
        return f"[{', '.join(codes)}]" if is_list else codes[0]

    def preferred(
        self, subject: Subject, value: Value, candidates: Iterator[EditCandidate]
    ) -> Iterator[EditCandidate]:
        """Before an edit to the subject's block, or to the root, comes the same with references for IDs."""
        block, address = subject.node.block.block.span, subject.address
        own = NewBlock(address, self._survey.observations[address].provider, address)
        references = {
            text: code
            for text in _strings(value)
            if all(handle.target.address.block != address.block for handle in self._handles.get(text, ()))
            and (code := self._reference(own, "", string(text)))
        }
        at_root = own._replace(address=address._replace(module=()))
        outer = tuple(
            (text, code)
            for text in _strings(value)
            if text in self._handles
            and all(h.target.address.module != address.module for h in self._handles[text])
            if (code := self._reference(at_root, "", string(text)))
        )
        is_managed = any(h.is_opaque for text in _strings(value) for h in self._handles.get(text, ()))
        for candidate in candidates:
            if not candidate.edits and self._follows_other_drift(candidate):
                # The value is right again once that object's drift is answered, so nothing may override it.
                yield candidate._replace(passed=())
                return
            if is_managed:
                candidate = candidate._replace(passed=())  # An override could hold only the bare ID.
            places = [edit.place for edit in candidate.edits]
            if references and places and all(_is_within(place, block) for place in places):
                yield with_references(candidate, tuple(references.items()))
            elif outer and places and all(self._is_in_root_call(place) for place in places):
                yield with_references(candidate, outer)
            yield candidate._replace(root_references=outer)

    def _is_in_root_call(self, place: Place) -> bool:
        return any(
            _is_within(place, call.block.span)
            for call in self._survey.frame.module.config.module.calls.values()
        )

    def _follows_other_drift(self, dead_end: EditCandidate) -> bool:
        """Whether a walk ends in an object that is gone or will change, or that has the wanted value too."""
        if not dead_end.reads or not (seen := self._survey.observations.get(dead_end.reads[0])):
            return False
        keys, wanted = (str(dead_end.reads[1]),), dead_end.passed[-1].goal.value if dead_end.passed else NULL
        state, live, planned = (part_at(side, keys) for side in (seen.state, seen.live, seen.from_live))
        if not seen.live.is_present or not planned.is_known:
            return True
        return not alike(state, live) and (wanted.type is not STRING or wanted.data in _strings(live))

    def _linked_within(self, block: NewBlock, argument: str, value: Value) -> str:
        """With references for the IDs in a map or a policy, and for those that are a part of a path."""
        code = argument_source(value)
        if not block.links_freely or argument in _FREE_TEXT:
            return code
        texts = dict.fromkeys(_strings(document(value) or value))
        references = tuple((text, made) for text in texts if (made := self._template(block, text)))
        return linked(code, [Goal((), value, references=references)])

    def _template(self, block: NewBlock, text: str) -> str | None:
        """Code for an ID, alone or beside a slash, as in a bucket's ARN with `/*` after it."""
        head, _, tail = text.partition("/")
        if whole := self._reference(block, "", string(text)):
            return whole
        if tail and (first := self._reference(block, "", string(head))):
            return f'"${{{first}}}{quote(f"/{tail}")[1:]}'
        if tail and (last := self._reference(block, "", string(tail))):
            return f'{quote(f"{head}/")[:-1]}${{{last}}}"'
        return None

    def _reference(self, block: NewBlock, argument: str, value: Value) -> str | None:
        if value.type is not STRING or argument in _FREE_TEXT:
            return None
        # An object that another provider configuration manages may merely have the same name.
        handles = [
            handle
            for handle in self._handles.get(value.data, ())
            if handle.is_opaque or (handle.is_meant_by(argument) and handle.target.provider == block.provider)
            if not handle.target.is_adopted or self._may_refer(block, handle.target.address)
        ]
        # Some resources share the ID of the one that they configure.
        handles.sort(
            key=lambda h: (h.target.address != block.parent, not h.is_meant_by(argument), not h.is_opaque)
        )
        if not handles:
            return None
        target = handles[0].target
        own = [handle.attribute for handle in handles if handle.target is target]
        attribute = next((name for name in own if argument.removesuffix("s").endswith(f"_{name}")), own[-1])
        if target.address.module != block.address.module:
            route = self._routes_in(block.address.module).get(value.data)
            return route or self._through_outputs(block, target, attribute, value.data)
        if target.is_adopted:
            self._refers_to[block.address].add(target.address)
        return f"{target.address._replace(module=())}.{attribute}"

    def _may_refer(self, block: NewBlock, adopted: Instance) -> bool:
        is_circular = block.address in reachable([adopted], self._refers_to.__getitem__)
        return not is_circular and (block.links_freely or adopted == block.parent)

    @cached_property
    def _handles(self) -> dict[str, list[_Handle]]:
        handles: dict[str, list[_Handle]] = {}
        for seen in self._survey.observations.values():
            if seen.subject and seen.live.is_present:
                _index(handles, _Target(seen.address, seen.provider, seen.live, seen.code))
        return handles

    def _routes_in(self, module: ModuleInstance) -> dict[str, str]:
        """The strings that a module can reach through its variables and its children's outputs."""
        if module not in self._routes:
            ways = [route for code, value in _doors(self._frame(module)) for route in routes(code, value)]
            self._routes[module] = dict(sorted(ways, key=lambda route: -len(route[1])))
        return self._routes[module]

    def _through_outputs(self, block: NewBlock, target: _Target, attribute: str, text: str) -> str | None:
        if block.outputs is None or target.is_adopted:
            return None
        exposure = self._exposer.expose(self._frame(block.address.module), target.address, attribute, text)
        block.outputs.extend(exposure.outputs if exposure else ())
        return exposure.code if exposure else None

    def _frame(self, module: ModuleInstance) -> Frame:
        frame = self._survey.frame
        for name, key in module:
            frame = frame.children[name][key]
        return frame


def _index(handles: dict[str, list[_Handle]], target: _Target) -> None:
    for name in _HANDLES:
        value = target.live.data.get(name)
        if value and value.type is STRING and value.data and not value.marks:
            handles.setdefault(value.data, []).append(_Handle(target, name))


def _strings(value: Value) -> Iterator[str]:
    if value.type is STRING and value.is_present:
        yield value.data
    for item in parts(value).values():
        yield from _strings(item)


def _is_within(place: Place, block: Span) -> bool:
    span = place.span if isinstance(place, InFile) else None
    return span is not None and span.source is block.source and block.start <= span.start < block.end


def _doors(frame: Frame) -> Iterator[tuple[str, Value]]:
    for node in frame.module.variables.values() if frame.caller else ():
        if node in frame.values:
            yield node.name, frame.values[node]
    for child in (child for call in frame.children.values() for child in call.values()):
        yield from ((f"{module_text(child.address[-1:])}.{name}", value) for name, value in outputs_of(child))
