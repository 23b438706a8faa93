"""The kinds of fact that can be known about a provider's resources.

Objects are plain data here, as in a state file. A pattern is a glob over `type.attribute`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeAlias

from trueup.knowledge.parts import Part
from trueup.values.json import to_plain
from trueup.values.paths import Keys, Path, path_keys
from trueup.values.value import Value

Plain: TypeAlias = Mapping[str, Any]
Condition: TypeAlias = Callable[[Any, Any], bool]
"""Given the value in the state and the live one."""
Location: TypeAlias = Mapping[str, str]
"""Where an object is: its `account` and its `region`, as far as either is known."""


def are_apart(one: Location, other: Location) -> bool:
    """Whether two places are known to differ."""
    return any(other.get(part, name) != name for part, name in one.items())


class Risk(IntEnum):
    NORMAL = 0
    ELEVATED = 1
    """Something is gone, or a protection such as encryption or backups is weaker."""
    HIGH = 2
    """Access is wider: an open port, a wildcard policy, a public bucket."""


class Sibling(NamedTuple):
    """A resource type that puts something into another resource's attribute."""

    type: str
    link: str
    """Its attribute that holds the parent's ID, ARN or name, or a collection of them."""
    claims: Callable[[Plain], Iterable[Hashable]] | None = None
    """The elements that one such object accounts for, by `Filled.identify`. None for the whole attribute."""


class Adoption(NamedTuple):
    """How to import something that was added to a parent by hand."""

    type: str
    id: str
    label: str = ""
    """Goes after the parent's name, to name the new block."""


class Successor(NamedTuple):
    """A newer sibling type for the same thing as `Filled.adopt` imports, which the code may prefer."""

    part: Part
    """Finds the IDs of a parent's siblings of that type, since the parent doesn't show them."""
    kin: tuple[str, ...]
    """The types whose use shows that the code prefers it."""


@dataclass(frozen=True)
class Filled:
    """An attribute that siblings may fill."""

    siblings: tuple[Sibling, ...]
    identify: Callable[[Plain, Any], Hashable] | None = None
    """Given the parent and one element, or a map's key. None if the attribute is only ever filled whole."""
    adopt: Callable[[Plain, Any], Adoption] | None = None
    """Given the parent, and one element or the whole value."""
    split: tuple[str, ...] = ()
    """An element stands for one thing for each item of these fields, as a rule does for each source."""
    starts_empty: bool = False
    """Whether the cloud puts nothing in it, so that whatever no sibling accounts for was added by hand."""
    is_default: Callable[[Plain], bool] = lambda parent: False
    """Whether a parent has there what the cloud gives it when nobody has set anything."""
    is_initial: Callable[[Plain], bool] = lambda parent: False
    """Whether it has the setting that a new parent gets. That needs no block, but a change to it is drift."""
    successor: Successor | None = None


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a glob. Most of a provider's many globs are ruled out without being compiled."""
    is_plain = "[" not in pattern and "?" not in pattern
    return (not is_plain or all(piece in name for piece in pattern.split("*"))) and fnmatchcase(name, pattern)


class Hazard(NamedTuple):
    pattern: str
    applies: Condition
    risk: Risk
    reason: str


class Telltale(NamedTuple):
    """The computed attributes that give away a write to an object whose settings can't be read back."""

    reason: str
    shown: tuple[Keys, ...] = ()
    """A change to any of these is a finding."""
    counter: Keys = ()
    """Every write changes this, a revert's too. So it is a finding only if nothing else is."""
    rewrite: tuple[str, ...] = ()
    """Arguments that make the provider write the object again, if it is told that they were unset."""
    repeats: tuple[str, ...] = ()
    """Arguments that `shown` repeats. If one of them holds a secret, so does what is shown."""
    applies: Callable[[Plain], object] = lambda attributes: True

    def tells(self, path: Path) -> bool:
        """Whether a path leads to one of these attributes."""
        return bool(path) and path_keys(path) in (*self.shown, self.counter)


class Rendering(NamedTuple):
    """A data source that asks no server, and only writes its arguments out as JSON."""

    attributes: tuple[str, ...]
    """Those that hold the JSON."""
    arguments: Callable[[Any], Plain]
    """Given a document, the arguments that would make it. Raises ValueError if none would."""
    elements: str
    """The document's key for a list with one element for each of the `blocks`."""
    blocks: str
    merged: tuple[str, ...] = ()
    """Arguments that list other documents, whose elements are taken in."""


class Layers(NamedTuple):
    """A computed attribute that shows, as JSON, what YAML documents and single settings come to together."""

    shown: Keys
    documents: str
    settings: str
    """A list of objects with a `name`, a `value` and a `type`. They are laid over the documents."""
    keys: Callable[[str], Keys]
    """The path that a setting's name stands for."""
    value: Callable[[str, str], Value]
    """What a setting's text stands for, given its type."""
    escaped: Callable[[str], str]
    """Text as a setting must have it, to be taken for no syntax."""


class LocalFile(NamedTuple):
    """The attributes of a resource that writes a file, and reports an edited one as gone."""

    name: str
    texts: tuple[str, ...]
    base64: str
    digests: Callable[[bytes], Mapping[str, str]]
    fingerprint: str
    """The digest to report an edit on, if no attribute can hold the content."""
    mode: str
    """Holds the permissions in octal, before the umask."""


class Need(NamedTuple):
    """A `type` whose `argument` leads to a `shared` object must wait for the `needs` on that same object."""

    type: str
    argument: str
    shared: str
    needs: tuple[str, ...]
    otherwise: str
    through: tuple[str, ...] = ()
    """Types that may lie between the argument and the shared object."""
    one_will_do: bool = False
    unless: tuple[str, str] | None = None
    """An argument, and the value with which there is no such need."""


@dataclass(frozen=True)
class Knowledge:
    filled: Mapping[str, Mapping[str, Filled]] = field(default_factory=dict)
    """By type and attribute. The type `*` stands for all."""
    echoes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By type, or `*`: attributes that change when another does. Between maps this goes key by key."""
    volatile: Collection[str] = ()
    """Patterns of what the cloud changes by itself. It is noise where the code leaves it unset."""
    volatile_if: Mapping[str, Callable[[Plain], object]] = field(default_factory=dict)
    """The same, for only those objects that pass a test."""
    consequences: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By the pattern of a change: patterns of what the cloud changes along with it, at any depth."""
    mirrors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By type: an attribute that holds the real object, and the argument in which the code describes it."""
    layers: Mapping[str, Layers] = field(default_factory=dict)
    """By type."""
    renderings: Mapping[str, Rendering] = field(default_factory=dict)
    """By the type of a data source."""
    picked: Collection[str] = ()
    """Patterns of what the server picks where the code leaves it unset. An adopt never writes it out."""
    unread: Mapping[str, Collection[Keys]] = field(default_factory=dict)
    """By type: arguments that an import may leave empty, while a block without them gets a default."""
    sampled: Mapping[str, Callable[[Plain], object]] = field(default_factory=dict)
    """By `type.attribute`: whether an object stands for several, so that a read gives only one's value."""
    misread: Collection[tuple[Mapping[str, str], str]] = ()
    """The fields of a block, at any depth, that a read may give wrongly, and why an adopt then refuses it."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """By a field's name, at any depth: what the server fills in. A new block is written without it."""
    waived: Mapping[str, Callable[[Plain], Iterable[str]]] = field(default_factory=dict)
    """By type: the paths that an object's own arguments leave to others, even if the code sets them."""
    identities: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By the name of a list, at any depth: the fields that tell its elements apart."""
    telltales: Mapping[str, Telltale] = field(default_factory=dict)
    """By type."""
    delegated: Collection[str] = ()
    """Patterns of what another system usually owns, so that the advice is to ignore it."""
    hazards: Collection[Hazard] = ()
    expiring: Collection[str] = ()
    """Types whose objects report themselves gone when their time is up."""
    gone_if: Mapping[str, Callable[[Plain], object]] = field(default_factory=dict)
    """By type: whether an object is gone, where its provider still reads it as there."""
    files: Mapping[str, LocalFile] = field(default_factory=dict)
    parts: Mapping[str, Collection[Part]] = field(default_factory=dict)
    """By the parent's type: what belongs to it, and its own read leaves out."""
    searches: Collection[Part] = ()
    """How to find the unmanaged objects of types that have no list call."""
    blind_spots: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By a glob of types: what can be changed by hand unseen, each as a phrase such as "its password"."""
    listed: Collection[str] = ()
    """Types in common use. A search waits for their lists however long they take."""
    unlisted: Collection[str] = ()
    """Globs of types not to search, since their objects are parts of others."""
    list_limits: Mapping[str, int] = field(default_factory=dict)
    """By type: the most objects that one list call can give, or be asked for."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Types that manage the objects of another type."""
    owns: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By type: attributes that hold the IDs of objects that come with it."""
    automatic: Mapping[str, Callable[[Plain], bool]] = field(default_factory=dict)
    """By type: whether the cloud made this object itself."""
    automatic_lists: Mapping[str, Plain] = field(default_factory=dict)
    """By type: the arguments of a list call that gives such objects, where their attributes don't tell."""
    place: Callable[[Plain], Location] | None = None
    """Where an object's attributes say that it is. Two objects may have one name if they are apart."""
    id_in_region: str = ""
    """The import ID for an `id` and a `region`, where a block may choose another region than its provider."""

    def hazard_for(self, name: str, state: Any, live: Any) -> Hazard | None:
        """The first that applies to a change at a `type.attribute`, or to a whole object of a `type`."""
        matching = (hazard for hazard in self.hazards if matches(name, hazard.pattern))
        return next((hazard for hazard in matching if hazard.applies(state, live)), None)

    def is_gone(self, type: str, value: Value) -> bool:
        """Whether what a provider has read means that there is no such object."""
        test = self.gone_if.get(type)
        return value.is_null or bool(test and test(to_plain(value.deeply_unmarked())))

    def filled_in(self, type: str) -> Mapping[str, Filled]:
        return {**self.filled.get("*", {}), **self.filled.get(type, {})}

    def echoes_in(self, type: str) -> Mapping[str, str]:
        return {**self.echoes.get("*", {}), **self.echoes.get(type, {})}
