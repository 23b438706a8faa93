"""What one look at the code, the state and the real objects found."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from trueup.base.addresses import Instance, ProviderConfig, Target
from trueup.base.diagnostics import Diagnostic, TrueupError
from trueup.config.loading.inputs import Input
from trueup.config.settings.file import Drift
from trueup.drift.coverage import Coverage
from trueup.drift.elsewhere import Elsewhere
from trueup.drift.findings import Finding
from trueup.engine.calls.gate import Connection, Gate
from trueup.engine.changes import Plan
from trueup.engine.compare import alike_at, known_differences
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.shapes import mark_sensitive, without_write_only
from trueup.knowledge.backends import backend_needs
from trueup.knowledge.model import Knowledge, Location, Telltale
from trueup.knowledge.table import knowledge_of
from trueup.run.baseline.departures import Departure, is_reshuffled
from trueup.run.baseline.record import Departures, Entries
from trueup.schema import ResourceSchema
from trueup.secrets.texts import texts_in
from trueup.state.backends.choice import BackendChoice
from trueup.state.format.model import State
from trueup.values.json import to_plain
from trueup.values.likeness import is_zero
from trueup.values.paths import Path, child, path_keys, path_text, put_or_drop, step_key, within
from trueup.values.value import NULL, Value, object_of

if TYPE_CHECKING:
    from trueup.engine.planning.hooks import Planning
    from trueup.run.root import Root


@dataclass(frozen=True)
class SurveyOptions:
    targets: tuple[Target, ...] = ()
    excludes: tuple[Target, ...] = ()
    unmanaged: bool = False
    elsewhere: tuple[State, ...] = ()
    """The states of the other roots. What they manage is not drift."""
    read_elsewhere: Callable[[Root], Elsewhere] | None = None
    """Gives more of them and their backends, afresh for each survey that needs them."""
    watched: Entries = field(default_factory=dict)
    """The hand changes that a watch has seen, if it keeps them apart from the state."""
    recorded: Entries | None = None
    """In place of the record beside the state, where the session has a state that is yet to be saved."""
    own_targets: bool = False
    """Whether trueup chose the targets, so that nobody is warned of them."""
    types: tuple[str, ...] = ()
    """Globs that narrow the search for unmanaged objects."""
    is_one_of_many: bool = False
    """Whether other roots are searched too, so that this one need not have anything to search."""

    def searches(self, type: str) -> bool:
        """Whether unmanaged objects of a type are asked for."""
        return self.unmanaged and (not self.types or any(fnmatchcase(type, glob) for glob in self.types))


@dataclass(eq=False)
class Observation:
    """One managed instance. Every value is a whole object with its marks, or null if there is none."""

    address: Instance
    provider: ProviderConfig
    schema: ResourceSchema
    subject: Subject | None
    """Its block, scope, frame and evaluated configuration. None if the code no longer has it."""
    state: Value
    """Its baseline: what the state holds, with the hand changes undone that a refresh has put there."""
    live: Value
    from_state: Value
    """What the provider would make of the code if the object were as the state has it."""
    from_live: Value
    """What it would make of the code, given the object as it is."""
    edited: str | None = None
    """For a local file that was edited, the attribute that shows it."""
    identity: Value | None = None
    stored: Value = NULL
    """What the state really holds."""
    departures: list[Departure] = field(default_factory=list)
    """Those that lead from `state` to `stored`."""
    settings: Drift | None = None
    """What `trueup.hcl` adds to the knowledge of its provider."""
    revealed: frozenset[str] = frozenset()
    """Computed attributes that are compared too, since a plan would undo their change."""
    is_back: bool = False
    """Whether it was made again by hand after a refresh had taken it out of the state."""
    is_partial: bool = False
    """Whether it has lost some of the items that are objects of their own, and `live` has the rest."""

    @property
    def reads_as_gone(self) -> bool:
        """Whether it is there, though its provider finds nothing and would create it."""
        return bool(self.edited) or self.is_partial

    @cached_property
    def code(self) -> Value:
        """The configuration with the schema's marks too, and without what is write-only."""
        shape = self.schema.block
        return mark_sensitive(shape, without_write_only(shape, self.subject.config)) if self.subject else NULL

    @cached_property
    def _mirrored_code(self) -> Value:
        """The code, with each argument that describes the real object also in that object's place."""
        if not self.mirrors or not self.code.is_present:
            return self.code
        described = {mirror: self.code.data[argument] for mirror, argument in self.mirrors.items()}
        return object_of(self.code.data | described).marked(self.code.marks)

    @property
    def mirrors(self) -> Mapping[str, str]:
        return self.knowledge.mirrors.get(self.address.resource.type, {})

    @cached_property
    def knowledge(self) -> Knowledge:
        return knowledge_of(self.provider.source, self.settings)

    def telltale_at(self, path: Path) -> Telltale | None:
        """What is known of a computed attribute, if it is one that gives a write away."""
        telltale = self.knowledge.telltales.get(self.address.resource.type)
        return telltale if telltale and telltale.tells(path) else None

    def due_for_rewrite(self, paths: Sequence[Path]) -> Value:
        """The real object as the provider must be told of it, to plan a write that undoes these paths."""
        value = self.live
        for telltale in filter(None, map(self.telltale_at, paths)):
            for name in telltale.rewrite:
                value = put_or_drop(value, (name,), None)
        return value

    def follows(self, path: Path, causes: Sequence[Path]) -> bool:
        """Whether a path changes by itself when one of the others is written."""
        others, type = [cause for cause in causes if cause != path], self.address.resource.type
        if (telltale := self.telltale_at(path)) and path_keys(path) == telltale.counter:
            return bool(others)
        return any(
            fnmatchcase(f"{type}{path_text(path)}", effect)
            for pattern, effects in self.knowledge.consequences.items()
            if any(fnmatchcase(f"{type}{path_text(cause)}", pattern) for cause in others)
            for effect in effects
        )

    def place(self, value: Value) -> Location:
        """Where a value of this object says that it is."""
        place = self.knowledge.place
        return place(to_plain(value.deeply_unmarked())) if place and value.is_present else {}

    @cached_property
    def echoes(self) -> Mapping[str, str]:
        """Of two attributes that say the same, the one that the code sets is never the echo."""

        def is_set(name: str) -> bool:
            return self.code_at((name,)).data not in (None, (), {})

        pairs = self.knowledge.echoes_in(self.address.resource.type).items()
        return dict(
            (source, echo) if is_set(echo) and not is_set(source) else (echo, source)
            for echo, source in pairs
        )

    def differences(self, old: Value, new: Value) -> list[Path]:
        """Between two values of this object. An echo is among them, since it may be the only sign."""
        type, also = self.address.resource.type, (*self.echoes, *self.revealed)
        return known_differences(self.schema.block, self.knowledge, type, old, new, also)

    def hand_changes(self) -> list[Path]:
        """Where the object differs from its baseline, other than through its provider's settings."""
        type, paths = self.address.resource.type, self.differences(self.state, self.live)
        return [
            path for path in paths if not is_reshuffled(self.knowledge, type, self.state, self.live, path)
        ]

    def echoed(self, path: Path) -> Path | None:
        """What this path changes with, such as `tags["a"]` for `tags_all["a"]`, at any depth."""
        for position, step in enumerate(path):
            if isinstance(step, str) and step in self.echoes:
                keys = [key for key in path[position + 1 :][:1] if isinstance(step_key(key), str)]
                return (*path[:position], self.echoes[step], *keys)
        return None

    def code_at(self, path: Path) -> Value:
        """What the code sets there, or null. It is unknown if it lies within something unknown."""
        value = self._mirrored_code if path else self.code
        for step in path:
            if value.is_known:
                value = (child(value, step) or NULL).marked(value.marks)
        return value

    def agrees(self, planned: Value, actual: Value, path: Path) -> bool:
        """Whether the code, of which the provider made `planned`, is content with `actual` at a path."""
        if self.subject is None or not (code := self.code_at(path)).is_wholly_known:
            return False
        candidates = [planned] if is_zero(code) else [planned, self._mirrored_code]
        return any(alike_at(self.schema.block, each, actual, path) for each in candidates)

    def pending(self, planned: Value, actual: Value) -> list[Path]:
        """Where the code would change `actual`."""
        paths = (path for path in self.differences(actual, planned) if not self.telltale_at(path))
        return [path for path in paths if not self.agrees(planned, actual, path)]

    def edited_around(self, path: Path) -> Path | None:
        """The list or block that holds a path, if an edit that is not yet applied changes it as a whole."""
        if len(path) < 2 or self.echoed(path) or path[0] in self.mirrors:
            return None
        edits = self.pending(self.from_state, self.state)
        return next((edit for edit in edits if len(edit) < len(path) and within(path, edit)), None)


@dataclass(eq=False)
class Survey:
    options: SurveyOptions
    plan: Plan
    """Never to be applied: where an object drifted, what refers to it saw the value without the drift."""
    frame: Frame
    """The root module's, from which every other is reached."""
    observations: dict[Instance, Observation]
    connections: Mapping[ProviderConfig, Connection]
    gate: Gate
    """For calls to those, for as long as the session lasts."""
    inputs: Mapping[str, Input]
    """What the root's variables were given."""
    findings: list[Finding] = field(default_factory=list)
    """Of every kind, in the order of `Finding.sort_key`."""
    listed_types: list[str] = field(default_factory=list)
    """The resource types that were searched for unmanaged objects."""
    coverage: Coverage = field(default_factory=Coverage)
    complete: bool = True
    """False if something could not be read, so that an absence of findings says nothing."""
    planning: Planning | None = None
    """The plan that was walked. Its providers still take questions, until the session applies anything."""
    read_elsewhere: Callable[[], Elsewhere] = Elsewhere
    backend: BackendChoice = field(default_factory=BackendChoice)
    departures: Departures = field(default_factory=dict)
    """All that the record of hand changes has, whether or not they still count."""

    @cached_property
    def _other_roots(self) -> Elsewhere:
        return self.read_elsewhere()

    @property
    def elsewhere(self) -> tuple[State, ...]:
        """The states of the other roots. Reading them is slow, so ask only about what would be reported."""
        return (*self.options.elsewhere, *self._other_roots.states)

    def is_backend_object(self, type: str, import_id: str | Value) -> bool:
        """Whether the backend of this root or another needs an object, so that no revert may delete it."""
        names = [import_id] if isinstance(import_id, str) else list(texts_in(import_id))
        backends = self.backend, *self._other_roots.backends
        return any(backend_needs(*backend, type, name) for backend in backends for name in names)

    @property
    def checked(self) -> int:
        """How many objects of the state were compared."""
        return sum(not seen.state.is_null for seen in self.observations.values())

    @property
    def stored(self) -> State:
        """The state as it was, at the addresses and in the schemas that the code has now."""
        return self.plan.previous_state

    @property
    def refreshed(self) -> State:
        """The same with every object as it really is, to plan against with `refresh=False`."""
        return self.plan.prior_state

    @property
    def drift(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind.is_drift]


class SurveyFailed(TrueupError):
    def __init__(self, diagnostics: tuple[Diagnostic, ...], survey: Survey) -> None:
        super().__init__(diagnostics)
        self.survey = survey
        """What was found among the objects that could be read. It can be shown, but not acted on."""
