"""Edits to code: what one may add, and what its diff may show."""

from collections import Counter

from trueup.base.diagnostics import Source
from trueup.hcl.syntax.tree import Reference
from trueup.hcl.writing.edit import Edit, apply_edits
from trueup.secrets.code import leaves_of
from trueup.secrets.known import MASK, Secrets
from trueup.secrets.reach import SHORTEST_NUMBER
from trueup.secrets.texts import plain_text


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
    """Whether an edit writes a secret in more places than the file has it already."""
    return bool(secrets and _written_secrets(secrets, after) - _written_secrets(secrets, before))


def _written_secrets(secrets: Secrets, source: Source) -> Counter[str]:
    written = Counter[str]()
    for leaf in leaves_of(source):
        if isinstance(leaf.node, Reference):
            keys = (plain_text(step.key) for step in leaf.node.steps if not isinstance(step.key, str))
            written.update(key for key in keys if secrets.hide(key) != key)
        elif not (leaf.text.isdigit() and len(leaf.text) < SHORTEST_NUMBER):
            written.update(match.text for match in secrets.within(leaf.text))
    return written
