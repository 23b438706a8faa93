"""What a run's code makes public, by spelling it out in a place that is not secret."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import filterfalse
from typing import NamedTuple, TypeAlias

from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.syntax.json import parse_json_body
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.references import children
from trueup.hcl.syntax.tree import Body, Call, Expr, JsonString, Literal, ObjectExpr, Reference
from trueup.secrets.texts import plain_text

_HEADER_LENGTHS = {"resource": 3, "data": 3, "provider": 2}
_BLOCK_TYPES = {*_HEADER_LENGTHS, "variable", "module", "locals", "output"}
_SHORTEST_FRAGMENT = 8

_Name: TypeAlias = tuple[str, str]
"""A named value, such as `("local", "region")`."""


class Leaf(NamedTuple):
    """A literal, a reference, or a call of `nonsensitive`."""

    node: Expr
    path: tuple[str, ...]
    """The types and labels of the blocks around it, the argument's name, and the keys of objects."""
    sensitive_call: Call | None
    is_key: bool = False

    @property
    def text(self) -> str:
        if isinstance(self.node, JsonString):
            return self.node.text
        return plain_text(self.node.value) if isinstance(self.node, Literal) else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        """The path within a block that a provider's schema describes. Empty anywhere else."""
        return self.path[_HEADER_LENGTHS.get(self.path[0], len(self.path)) :]


class _Public(NamedTuple):
    literals: dict[str, list[Leaf]]
    """By their text, those whose place is not secret, unless a schema says that it is."""
    words: dict[str, list[Leaf]]
    """The same in lower case, and by each of their words too."""
    names: set[str]
    declassified: set[tuple[str, ...]]


class Code:
    """The files of a run's modules as first read, so that an edit on trial makes nothing public."""

    def __init__(self, by_argument: Mapping[str, Collection[str]]) -> None:
        self._by_argument = by_argument
        self._sources: dict[str, Source] = {}
        self._left_out: set[str] = set()
        self._secret_variables: set[str] = set()
        self._public: _Public | None = None

    def add(self, sources: Iterable[Source], secret_variables: Iterable[str]) -> None:
        self._secret_variables.update(secret_variables)
        for source in sources:
            if source.name not in self._sources:
                self._sources[source.name], self._public = source, None

    def leave_out(self, names: Collection[str]) -> None:
        """Let these files make nothing public, since a program has written secrets into them."""
        if not self._left_out.issuperset(names):
            self._left_out.update(names)
            self._public = None

    def has_literal(self, text: str) -> bool:
        """Whether the code spells out this very value, in a place that is not secret."""
        return not all(map(self._is_origin, self._index().literals.get(text, ())))

    def has_word(self, folded: str) -> bool:
        """Whether the code has this as a name, or in such a value."""
        public = self._index()
        return folded in public.names or not all(map(self._is_origin, public.words.get(folded, ())))

    def declassifies(self, *place: str) -> bool:
        """Whether `nonsensitive()` feeds `("output", name)`, `(type, name)` or `(type, name, argument)`."""
        return place in self._index().declassified

    def is_secret_place(self, leaf: Leaf) -> bool:
        """Whether the code itself says that what stands here is sensitive."""
        match leaf.path:
            case ("variable", name, "default", *_) | ("module", _, name, *_):
                return name in self._secret_variables or bool(leaf.sensitive_call)
        # At the top of a variables file, a name is a variable's.
        return bool(leaf.sensitive_call) or leaf.path[0] in self._secret_variables - _BLOCK_TYPES

    def gives_secret(self, leaf: Leaf) -> bool:
        """Whether a literal is what a schema's sensitive argument holds, or a telling part of a password."""
        from trueup.secrets.appearance import is_suspect_name

        is_telling = len(leaf.text) >= _SHORTEST_FRAGMENT and is_suspect_name(leaf.path[-1])
        held = (text for name in leaf.arguments for text in self._by_argument.get(name, ()))
        return self._is_origin(leaf) or (is_telling and any(leaf.text in text for text in held))

    def _is_origin(self, leaf: Leaf) -> bool:
        return any(leaf.text in self._by_argument.get(name, ()) for name in leaf.arguments)

    def _index(self) -> _Public:
        from trueup.secrets.appearance import is_plain_name, is_suspect_name, suspects
        from trueup.secrets.matching import WORD

        if self._public:
            return self._public
        sources = (source for name, source in self._sources.items() if name not in self._left_out)
        leaves = [leaf for source in sources for leaf in leaves_of(source)]
        readers: dict[_Name | None, list[Leaf]] = {}
        for leaf in leaves:
            if name := _referred(leaf.node):
                readers.setdefault(name, []).append(leaf)
        public = self._public = _Public({}, {}, set(), _declassified(leaves, readers))
        for leaf in leaves:
            public.names.update(leaf.path)
            if not (text := leaf.text) or leaf.is_key or leaf.path[0] == "output":
                continue
            # A local or a default may be the very source of a password, unless it looks like a name.
            if is_suspect_name(leaf.path[-1]) or not (leaf.arguments or is_plain_name(text)):
                continue
            # It stands wherever it is read, too.
            uses = [use._replace(node=leaf.node) for use in readers.get(_defined(leaf), ())]
            places = list(filterfalse(self.is_secret_place, uses or [leaf]))
            if self.is_secret_place(leaf) or not places:
                continue
            public.literals.setdefault(text, []).extend(places)
            if not any(suspects(text)):
                words = [word for word in WORD.findall(text) if word.isalpha() or len(word) < 4]
                for word in {text.strip(), *map(str.strip, text.splitlines()), *words}:
                    public.words.setdefault(word.lower(), []).extend(places)
        names = {word for name in public.names for word in (name.lower(), *WORD.findall(name.lower()))}
        public.names.update(names)
        return public


def leaves_of(source: Source, parse: Callable[[Source], Body] = parse_body) -> Iterator[Leaf]:
    """None if the file doesn't parse. A variables file may be JSON under any name, or else takes `parse`."""
    try:
        is_json = source.text.lstrip("\ufeff \t\r\n").startswith(("{", "["))
        yield from _in_body(parse_json_body(source) if is_json else parse(source), ())
    except TrueupError:
        return


def _in_body(body: Body, path: tuple[str, ...]) -> Iterator[Leaf]:
    attributes, blocks = body.content({})
    for block in blocks:
        yield Leaf(Expr(block.header), (*path, block.type, *block.labels), None)
        yield from _in_body(block.body, (*path, block.type, *block.labels))
    pending = [Leaf(attribute.expr, (*path, name), None) for name, attribute in attributes.items()]
    while pending:
        node, inside, call, _ = leaf = pending.pop()
        if isinstance(node, Literal | JsonString | Reference) or _is_call(node, "nonsensitive"):
            yield leaf
        if isinstance(node, ObjectExpr):
            for key, item in node.items:
                pending.append(named := Leaf(key, inside, call, is_key=True))
                pending.append(Leaf(item, (*inside, named.text), call))
        elif not isinstance(node, JsonString):
            call = call or (node if isinstance(node, Call) and _is_call(node, "sensitive") else None)
            pending += [Leaf(part, inside, call) for part in children(node)]


def _is_call(node: Expr, name: str) -> bool:
    return isinstance(node, Call) and node.name.removeprefix("core::") == name


def _defined(leaf: Leaf) -> _Name | None:
    """The named value that a leaf is part of. Modules are not told apart."""
    match leaf.path:
        case ("locals", name, *_):
            return "local", name
        case ("module", _, name, *_) | ("variable", name, "default", *_):
            return "var", name
        case ("output", name, "value", *_):
            return "module", name
    return None


def _referred(node: Expr) -> _Name | None:
    """The named value that a reference reads, as `_defined` names it."""
    if not isinstance(node, Reference):
        return None
    names = [step.key for step in node.steps if isinstance(step.key, str)][node.root == "module" :]
    return (node.root, names[0]) if names else None


def _declassified(leaves: list[Leaf], readers: Mapping[_Name | None, list[Leaf]]) -> set[tuple[str, ...]]:
    """The places that `nonsensitive()` feeds, for commands that show stored values and evaluate nothing."""
    unfollowed = dict(readers)
    places: set[tuple[str, ...]] = set()
    pending = [leaf for leaf in leaves if _is_call(leaf.node, "nonsensitive")]
    while pending:
        leaf = pending.pop()
        places |= {leaf.path[1:3], leaf.path[1:4]} if leaf.arguments else {leaf.path[:2]}
        pending += unfollowed.pop(_defined(leaf), ())
    return places
