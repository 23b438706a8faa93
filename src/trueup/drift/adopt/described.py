"""Adopts drift that shows in one attribute, where the code describes the object in others.

A `kubernetes_manifest` reports its drift in `object`, and the code sets `manifest`. A `helm_release`
reports it in `metadata.values`, and the code sets `values` and `set`. Only what was changed by hand is
carried over, so that the server's defaults stay out of the code.

Such a provider compares the code's arguments with the state's, and so plans an update after any edit. The
edit is therefore proved on the configuration, and the state then takes the arguments as they have become.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from trueup.base.addresses import Instance, ObjectAddress
from trueup.drift.adopt.picked import without_picked
from trueup.drift.findings import Finding
from trueup.drift.survey import Survey
from trueup.editing.origins import documents
from trueup.editing.origins.differences import Comparison
from trueup.editing.origins.goals import Document, Gap, Goal, Step, Verb, patched
from trueup.editing.origins.likeness import is_same, text_of
from trueup.engine.objects import decode_object, encode_object
from trueup.engine.trial import Trial
from trueup.knowledge.model import Knowledge, Layers
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Remote
from trueup.state.format.model import State
from trueup.values.likeness import document
from trueup.values.paths import Keys, child, part_at, parts, path_keys, put_or_drop
from trueup.values.types import STRING
from trueup.values.value import NULL, Value, object_of, string, tuple_of

_YAML = Document(is_yaml=True)


@dataclass(frozen=True)
class Mirrored:
    """A finding in an attribute that has the shape of one argument."""

    finding: Finding
    knowledge: Knowledge
    keys: Keys
    """Its place in that argument."""

    @property
    def places(self) -> tuple[Keys, ...]:
        """Where the configuration may change."""
        return (self.keys,)

    def goals(self, config: Value) -> list[Goal]:
        state, live = _pruned(self.finding.state), _pruned(self.finding.live)
        if live.is_null:
            return [Goal(self.keys, verb=Verb.DROP)]
        goals = Comparison(identities=self.knowledge.identities).goals(self.keys, state, NULL, live)
        wanted = dict.fromkeys(filter(None, (self._in_code(config, goal, live) for goal in goals)))
        return [without_picked(self.knowledge, self.finding.address.resource.type, goal) for goal in wanted]

    def _in_code(self, config: Value, goal: Goal, live: Value) -> Goal | None:
        """What the server filled in isn't in the code: it can't be dropped there, or reached by position."""
        held: Value | None = config
        for depth, step in enumerate(goal.path):
            if held is None and not isinstance(step, str):
                keys = tuple(key for key in goal.path[len(self.keys) : depth] if isinstance(key, str | int))
                return Goal(goal.path[:depth], part_at(live, keys))
            held = child(held, step) if held and isinstance(step, str | int) else None
        return None if held is None and goal.verb is Verb.DROP else goal

    def is_met(self, before: Value, after: Value) -> bool:
        """Whether an edit has changed the configuration just as the object was changed."""
        with suppress(ValueError):
            wanted = patched(before, self.goals(before))
            return before != after and is_same(part_at(wanted, self.keys), part_at(after, self.keys))
        return False


@dataclass(frozen=True)
class Layered:
    """A finding in JSON that is made by laying documents, and then single settings, over each other."""

    finding: Finding
    layers: Layers

    @property
    def places(self) -> tuple[Keys, ...]:
        return (self.layers.documents,), (self.layers.settings,)

    def goals(self, config: Value) -> list[Goal]:
        return [goal for change in self._changes() for goal in self._in_layers(config, change)]

    def is_met(self, before: Value, after: Value) -> bool:
        """Whether an edit has changed the values just as the object's were changed."""
        with suppress(ValueError):
            wanted = patched(self._merged(before), list(self._changes()))
            return before != after and _pruned(wanted) == _pruned(self._merged(after))
        return False

    def _changes(self) -> Iterator[Goal]:
        """Key by key. A list is laid over another whole."""

        def changes(keys: Keys, old: Value, new: Value) -> Iterator[Goal]:
            if parts(new) and new.type.is_keyed and (old.is_null or old.type.is_keyed):
                for key in parts(old) | parts(new):
                    yield from changes((*keys, key), part_at(old, (key,)), part_at(new, (key,)))
            elif not keys:
                yield from (Goal((key,), verb=Verb.DROP) for key in parts(old))
            elif old != new:
                yield Goal(keys, verb=Verb.DROP) if new.is_null else Goal(keys, new, converts=False)

        return changes((), document(self.finding.state) or NULL, document(self.finding.live) or NULL)

    def _in_layers(self, config: Value, change: Goal) -> Iterator[Goal]:
        keys, layers = tuple(map(str, change.path)), self.layers
        settings = [at for at, (name, _) in enumerate(self._settings(config)) if name[: len(keys)] == keys]
        texts = self._documents(config)
        holders = [at for at, data in enumerate(texts) if not part_at(data, keys).is_null]
        text = text_of(change.value)
        if change.verb is Verb.DROP:
            yield from (Goal((layers.settings, at), verb=Verb.DROP) for at in settings)
            yield from (change.under(layers.documents, at, _YAML) for at in holders)
        elif settings and text is not None:
            yield Goal((layers.settings, settings[-1], "value"), string(layers.escaped(text)))
        elif texts:
            at = holders[-1] if holders else len(texts) - 1
            start: tuple[Step, ...] = layers.documents, at, _YAML
            for goal in Comparison().goals((*start, *keys), part_at(texts[at], keys), NULL, change.value):
                yield replace(goal, converts=False)
        elif text is not None:
            name = ".".join(layers.escaped(key).replace(".", "\\.") for key in keys)
            setting = {"name": string(name), "value": string(layers.escaped(text))}
            if change.value.type is STRING and layers.value(layers.escaped(text), "") != change.value:
                setting["type"] = string("string")
            yield Goal((layers.settings, Gap()), object_of(setting))
        else:
            yield Goal((layers.documents, Gap()), string(documents.yaml_document(patched(NULL, [change]))))

    def _documents(self, config: Value) -> list[Value]:
        texts = (text_of(text) or "" for text in parts(part_at(config, (self.layers.documents,))).values())
        return [documents.decoded(text, _YAML) if text.strip() else NULL for text in texts]

    def _settings(self, config: Value) -> list[tuple[Keys, Value]]:
        settings = []
        for setting in parts(part_at(config, (self.layers.settings,))).values():
            name, text, type = (text_of(part_at(setting, (key,))) or "" for key in ("name", "value", "type"))
            value = self.layers.value(text, type)
            settings.append((self.layers.keys(name), value))
        return settings

    def _merged(self, config: Value) -> Value:
        merged = object_of({})
        settings = (patched(NULL, [Goal(keys, value)]) for keys, value in self._settings(config))
        for layer in (*self._documents(config), *settings):
            merged = _laid_over(merged, layer) if layer.is_present else merged
        return merged


def description(knowledge: Knowledge, finding: Finding, live: Value) -> Mirrored | Layered | None:
    """How the code describes what a finding is about, if that is in other attributes than the finding's."""
    type, keys = finding.address.resource.type, path_keys(finding.path or ())
    if keys and (argument := knowledge.mirrors.get(type, {}).get(str(keys[0]))):
        # A map goes with its last key. Left empty, it would differ from the server's null for ever.
        while len(keys) > 2 and part_at(live, keys[:-1]).is_null:
            keys = keys[:-1]
        return Mirrored(finding, knowledge, (argument, *keys[1:]))
    layers = knowledge.layers.get(type)
    return Layered(finding, layers) if layers and keys == layers.shown else None


def description_in(trial: Trial, finding: Finding) -> Mirrored | Layered | None:
    change = trial.changes.get(ObjectAddress(finding.address))
    return description(knowledge_of(change.provider.source), finding, change.before) if change else None


def edited_arguments(trial: Trial, findings: Iterable[Finding]) -> dict[Instance, dict[str, Value]]:
    """The arguments that the state must take for a plan to show no change."""
    arguments: dict[Instance, dict[str, Value]] = {}
    for finding in findings:
        if described := description_in(trial, finding):
            planned = trial.changes[ObjectAddress(finding.address)].after
            own = arguments.setdefault(finding.address, {})
            own |= {str(keys[0]): part_at(planned, keys[:1]) for keys in described.places}
    return arguments


def store_arguments(survey: Survey, state: State, arguments: dict[Instance, dict[str, Value]]) -> None:
    for instance, values in arguments.items():
        schema, stored = survey.observations[instance].schema, state.objects[ObjectAddress(instance)]
        value = decode_object(stored, schema)
        for name, argument in values.items():
            value = put_or_drop(value, (name,), argument)
        encoded = encode_object(Remote(value), schema, stored.provider)
        state.objects[ObjectAddress(instance)] = stored._replace(
            attributes=encoded.attributes, sensitive_paths=encoded.sensitive_paths
        )


def _pruned(value: Value) -> Value:
    """Without the nulls, and the objects of nothing but nulls, with which a provider fills in its type."""
    if not parts(value):
        return value
    if not value.type.is_keyed:
        elements = ((item, _pruned(item)) for item in value.data)
        return tuple_of([object_of({}) if parts(item) and kept.is_null else kept for item, kept in elements])
    items = {str(key): kept for key, item in parts(value).items() if (kept := _pruned(item)).is_present}
    return object_of(items) if items else NULL


def _laid_over(under: Value, over: Value) -> Value:
    if not (under.is_present and over.is_present and under.type.is_keyed and over.type.is_keyed):
        return over
    items = {str(key): _laid_over(part_at(under, (key,)), item) for key, item in parts(over).items()}
    return object_of({**under.data, **items})
