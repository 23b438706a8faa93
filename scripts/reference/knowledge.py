"""The page of what trueup knows of each provider, made from the tables of `trueup.knowledge`."""

from collections.abc import Iterable, Iterator

from scripts.reference.markdown import codes, prose, table
from trueup.base.addresses import ProviderSource
from trueup.knowledge.errors import NOT_YET_VISIBLE
from trueup.knowledge.model import Knowledge
from trueup.knowledge.reverting import DELETED_ONLY_IF_NAMED
from trueup.knowledge.table import KNOWN_PROVIDERS, knowledge_of

_INTRODUCTION = """\
# Built-in facts about providers

trueup finds drift with any provider. For the providers below it also knows which changes are risky, which are
noise, and what a provider's own read leaves out. [The guide](../drift-knowledge.md) explains these facts,
says how far each provider's are tested, and shows how to add your own.

A pattern is a resource type, or a `type.attribute`, in which `*` stands for any text, `?` for any one
character, and `[_R]` for either of two. It holds only for its own provider.
A risk is reported when the change at that place does what its row says."""


def sections() -> Iterator[str]:
    yield _INTRODUCTION
    first_names: dict[str, str] = {}
    for name, folder in KNOWN_PROVIDERS.items():
        yield f"## {name}"
        if (first := first_names.setdefault(folder, name)) != name:
            yield f"It has the facts of [{first}](#{first})."
        else:
            yield from _provider_sections(name, knowledge_of(ProviderSource.parse(name)))
    yield "## Errors that are retried"
    yield (
        "A cloud may refuse to create an object while something that it names is too new to be seen. trueup "
        "[tries such a create again](../performance.md#retries) if its error matches one of these."
    )
    yield table(
        ["Type", "Regular expression"], ([f"`{type}`", f"`{error}`"] for type, error in NOT_YET_VISIBLE)
    )


def _provider_sections(name: str, knowledge: Knowledge) -> Iterator[str]:
    tables = {
        "Risky changes": (["Risk", "The change", "Where"], _risks(knowledge)),
        "What is looked for beside a managed object": (["Parent", "Types"], _parts(knowledge)),
        "Attributes that separate resources fill": (["Attribute", "Filled by"], _filled(knowledge)),
        "Other facts": (["Fact", "Where"], _other_facts(knowledge)),
        "Blind spots": (["Type", "What can't be seen"], _blind_spots(knowledge)),
    }
    for title, (headings, rows) in tables.items():
        if rows:
            yield from (f"### {name}: {title.lower()}", table(headings, rows))


def _risks(knowledge: Knowledge) -> list[list[str]]:
    ranked = sorted(knowledge.hazards, key=lambda hazard: -hazard.risk)
    places = _gathered(((hazard.risk, hazard.reason), hazard.pattern) for hazard in ranked)
    return [[risk.name.lower(), prose(reason), _patterns(where)] for (risk, reason), where in places.items()]


def _parts(knowledge: Knowledge) -> list[list[str]]:
    def label(type: str, on_request: bool) -> str:
        return f"`{type}`" + (" (with `-unmanaged`)" if on_request else "")

    parents = _gathered(
        (", ".join(dict.fromkeys(label(part.type, part.on_request) for part in parts)), parent)
        for parent, parts in sorted(knowledge.parts.items())
    )
    return [[codes(names), types] for types, names in parents.items()]


def _filled(knowledge: Knowledge) -> list[list[str]]:
    attributes = _gathered(
        (_patterns(sibling.type for sibling in filled.siblings), f"{type}.{attribute}")
        for type, by_name in sorted(knowledge.filled.items())
        for attribute, filled in by_name.items()
        if filled.siblings
    )
    return [[codes(names), types] for types, names in attributes.items()]


def _other_facts(knowledge: Knowledge) -> list[list[str]]:
    part_types = [part.type for parts in knowledge.parts.values() for part in parts]
    facts = {
        "It changes by itself, and is not drift unless the code sets it": knowledge.volatile,
        "The same, but only in some objects": knowledge.volatile_if,
        "Another system usually owns it, so the advice is to ignore it": knowledge.delegated,
        "The server picks it, so an adopt never writes it out": knowledge.picked,
        "An import may leave an argument empty, which its new block then ignores": knowledge.unread,
        "A read may show one of several objects, and an adopt then refuses it": knowledge.sampled,
        "A write is found by its version or computed values alone": knowledge.telltales,
        "It reports itself gone when its time is up, which is not drift": knowledge.expiring,
        "An edit to its file is a change, though the provider reports it as gone": knowledge.files,
        "An adopt can edit the arguments of this data source": knowledge.renderings,
        "A revert deletes one only if you name it": DELETED_ONLY_IF_NAMED.intersection(part_types),
        "`-unmanaged` searches it, beside the types that the provider lists": [
            s.type for s in knowledge.searches
        ],
        "`-unmanaged` doesn't search it": knowledge.unlisted,
        "`-unmanaged` leaves out those that the platform made": [
            *knowledge.automatic,
            *knowledge.automatic_lists,
        ],
    }
    return [[fact, _patterns(where)] for fact, where in facts.items() if where]


def _blind_spots(knowledge: Knowledge) -> list[list[str]]:
    types = _gathered(("; ".join(unseen), type) for type, unseen in sorted(knowledge.blind_spots.items()))
    return [[_patterns(names), prose(unseen)] for unseen, names in types.items()]


def _gathered(pairs: Iterable[tuple]) -> dict:
    """The second members of the pairs, by the first."""
    groups: dict = {}
    for key, member in pairs:
        groups.setdefault(key, []).append(member)
    return groups


def _patterns(globs: Iterable[str]) -> str:
    """As users write them. In a glob, `[[]` stands for a bracket."""
    return codes(sorted({glob.replace("[[]", "[") for glob in globs}))
