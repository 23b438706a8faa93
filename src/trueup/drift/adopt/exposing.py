"""Brings an attribute out of a module through outputs, so that a new block need not hold its bare ID.

Other environments may share the module, with other keys and counts. So a new output never names an
instance: it holds the attribute of them all, and the new block picks one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import NamedTuple

from trueup.base.addresses import ConfigResource, Instance, Key, key_text, module_text
from trueup.base.diagnostics import Source
from trueup.config.files import Files
from trueup.config.model import Config, Repetition
from trueup.editing.both_tools import file_among
from trueup.editing.nearer.naming import object_words, plural, snake_case
from trueup.editing.origins.edits import Appendix
from trueup.engine.evaluation.frame import Frame
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import is_identifier, quote
from trueup.values.paths import parts
from trueup.values.types import STRING, Kind
from trueup.values.value import Value

_ROUTE_DEPTH = 2


class Exposure(NamedTuple):
    code: str
    outputs: tuple[Appendix, ...]
    """Those that must be written for the code to work."""


class _Way(NamedTuple):
    """An output of a module, and the steps from its value to the attribute."""

    name: str
    steps: str
    outputs: tuple[Appendix, ...] = ()


class Exposer:
    """It remembers the names that it has given. `may_go` are the blocks that an adopt may switch off."""

    def __init__(self, files: Files, may_edit: Callable[[str], bool], may_go: set[ConfigResource]) -> None:
        self._files = files
        self._may_edit = may_edit
        self._may_go = may_go
        self._names: dict[str, dict[str, str]] = {}

    def expose(self, frame: Frame, target: Instance, attribute: str, text: str) -> Exposure | None:
        """Code for a module to reach an attribute, whose value is `text`, of an object further in."""
        depth = len(frame.address)
        if len(target.module) <= depth or target.module[:depth] != frame.address:
            return None
        name, key = call = target.module[depth]
        way = self._way(frame.children[name][key], target, attribute, text)
        return Exposure(f"{module_text((call,))}.{way.name}{way.steps}", way.outputs) if way else None

    def _way(self, frame: Frame, target: Instance, attribute: str, text: str) -> _Way | None:
        written = [(name, steps) for name, value in outputs_of(frame) for steps in _steps_to(text, value)]
        if written:
            return _Way(*min(written, key=lambda way: len("".join(way))))
        config, key = frame.module.config, target.key
        blocks = (output.block for output in config.module.outputs.values())
        if not self._may_edit(file := file_among(self._files, config.folder, blocks, "outputs")):
            return None
        if frame.address == target.module:
            resource, inner = config.module.resources[target.resource], _Way(attribute, "")
            words = [*object_words(resource.block), attribute]
            block, repetition = str(target.resource), resource.repetition
        else:
            name, key = target.module[len(frame.address)]
            if not (further := self._way(frame.children[name][key], target, attribute, text)):
                return None
            inner, words = further, [name, further.name]
            block, repetition = f"module.{name}", config.module.calls[name].repetition
        code = _for_all(block, repetition, inner.name, target.block in self._may_go)
        name = self._name(config, code, snake_case(words) if key is None else plural(snake_case(words)))
        output = Appendix(file, _output_code(config, name, code, f"The {inner.name} of {block}."))
        return _Way(name, _index(key) + inner.steps, (*inner.outputs, output))

    def _name(self, config: Config, code: str, wanted: str) -> str:
        given = self._names.setdefault(config.folder, {})
        if code not in given:
            names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
            taken = {*config.module.outputs, *given.values()}
            given[code] = next(name for name in names if name not in taken)
        return given[code]


def outputs_of(frame: Frame) -> Iterator[tuple[str, Value]]:
    """The outputs of a module instance that new code may read."""
    for name, output in frame.module.outputs.items():
        if output in frame.values and not output.output.deprecated:
            yield name, frame.values[output]


def routes(code: str, value: Value, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The strings in the value of some code, each with the code for it."""
    if value.marks or not value.is_present:
        return
    if value.type is STRING:
        yield value.data, code
    elif depth < _ROUTE_DEPTH and value.type.kind is not Kind.SET:
        for key, item in parts(value).items():
            step = f".{key}" if isinstance(key, str) and is_identifier(key) else key_text(key)
            yield from routes(code + step, item, depth + 1)


def _steps_to(text: str, value: Value) -> Iterator[str]:
    return (steps for held, steps in routes("", value) if held == text)


def _index(key: Key) -> str:
    return "" if key is None else key_text(key)


def _for_all(block: str, repetition: Repetition, attribute: str, may_go: bool) -> str:
    if repetition.for_each:
        return f"{{ for key, item in {block} : key => item.{attribute} }}"
    if repetition.count:
        return f"{block}[*].{attribute}"
    return f"try({block}.{attribute}, null)" if repetition.enabled or may_go else f"{block}.{attribute}"


def _output_code(config: Config, name: str, code: str, description: str) -> str:
    lines = [f"value = {code}"]
    if any(output.description for output in config.module.outputs.values()):
        lines.insert(0, f"description = {quote(description)}")
    return format_source(Source("", "\n".join([f"output {quote(name)} {{", *lines, "}"])))
