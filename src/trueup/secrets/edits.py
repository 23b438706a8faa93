"""Edits to code: what one may add, and what its diff may show."""

from collections.abc import Iterator

from trueup.diagnostics import Source
from trueup.hcl.edit import Edit, apply_edits
from trueup.secrets.code import leaves_of
from trueup.secrets.known import MASK, Secrets


def masked_source(secrets: Secrets, source: Source) -> str:
    """A file's text with the same lines, but not the secrets on them, for a diff."""
    spans = {
        (leaf.sensitive_call or leaf.node).span
        for leaf in leaves_of(source)
        if leaf.text
        and (
            secrets.code.is_secret_place(leaf)
            or (not leaf.is_key and (secrets.code.gives_secret(leaf) or secrets.holds(leaf.text)))
        )
    }
    return apply_edits(source, [Edit(span, MASK + "\n" * span.text.count("\n")) for span in spans])


def adds_secret(secrets: Secrets, before: Source, after: Source) -> bool:
    """Whether an edit writes a secret that the file doesn't have already."""
    if not secrets:
        return False
    old, new = (set(_telling_texts(source)) for source in (before, after))
    added = {match.text for text in new - old for match in secrets.within(text)}
    return bool(added and added - {match.text for text in old for match in secrets.within(text)})


def _telling_texts(source: Source) -> Iterator[str]:
    """Its literals, apart from small numbers, which equal a secret only by chance."""
    return (leaf.text for leaf in leaves_of(source) if not (leaf.text.isdigit() and len(leaf.text) < 3))
