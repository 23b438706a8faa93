"""Edits to code: what one may add, and what its diff may show."""

import re
from collections import Counter
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from trueup.base.diagnostics import Source
from trueup.hcl.syntax.drafts import draft_source, parse_shared
from trueup.hcl.syntax.tree import Reference
from trueup.hcl.writing.edit import Edit, apply_edits
from trueup.secrets.code import leaves_of
from trueup.secrets.known import MASK, Secrets
from trueup.secrets.reach import SHORTEST_NUMBER, Reach
from trueup.secrets.texts import plain_text

_SETTING = re.compile(r"""[\s-]*(?:export )?["']?([\w.-]+)["']? *[:=] *(?=[^\s{\[])""")


def masked_source(secrets: Secrets, source: Source) -> str:
    """A file's text with the same lines, but not the secrets on them, for a diff."""
    spans = {
        (leaf.sensitive_call or leaf.node).span
        for leaf in leaves_of(draft_source(source.name, source.text), parse_shared)
        if leaf.text
        and (
            secrets.code.is_secret_place(leaf)
            or (not leaf.is_key and (secrets.code.gives_secret(leaf) or secrets.holds(leaf.text)))
        )
    }
    return apply_edits(source, [Edit(span, MASK + "\n" * span.text.count("\n")) for span in spans])


def adds_secret(secrets: Secrets, before: Source, after: Source) -> bool:
    """Whether an edit writes a secret in more places than the file has it already."""
    if not secrets:
        return False
    old, new = _written(before.name, before.text), _written(after.name, after.text)
    return bool(_secrets_among(secrets, new - old) - _secrets_among(secrets, old - new))


def masked_text(secrets: Secrets, source: Source, context: Container[str]) -> str:
    """The same as `masked_source`, for a file in any language.

    A line `name: value` among the `context` also loses its value if the name is one that secrets have. A run
    meets only those parts of such a file that the code uses, so it may not know the others to be secret.
    """
    from trueup.secrets.appearance import is_suspect_name

    def masked(line: str) -> str:
        setting = _SETTING.match(line)
        if setting and line in context and not secrets.shows_all and is_suspect_name(setting[1]):
            return setting[0] + MASK
        return secrets.hide(line, Reach.WORDS)

    return "\n".join(map(masked, secrets.hide(source.text).split("\n")))


def adds_secret_to_text(secrets: Secrets, before: Source, after: Source) -> bool:
    """The same as `adds_secret`, for a file in any language."""
    old, new = (Counter(match.text for match in secrets.within(side.text)) for side in (before, after))
    return bool(new - old)


class _Written(NamedTuple):
    text: str
    is_index: bool = False
    """Whether it stands in a reference, as in `var.users["ada"]`, and is not a literal."""


@lru_cache(maxsize=32)
def _written(name: str, text: str) -> Counter[_Written]:
    """What a file spells out, and how often. A search tries many edits to one file."""
    written = Counter[_Written]()
    for leaf in leaves_of(draft_source(name, text), parse_shared):
        if isinstance(leaf.node, Reference):
            keys = (step.key for step in leaf.node.steps if not isinstance(step.key, str))
            written.update(_Written(plain_text(key), is_index=True) for key in keys)
        elif not (leaf.text.isdigit() and len(leaf.text) < SHORTEST_NUMBER):
            written[_Written(leaf.text)] += 1
    return written


def _secrets_among(secrets: Secrets, written: Counter[_Written]) -> Counter[str]:
    found = Counter[str]()
    for text, is_index in written.elements():
        if not is_index:
            found.update(match.text for match in secrets.within(text))
        elif secrets.hide(text) != text:
            found[text] += 1
    return found
