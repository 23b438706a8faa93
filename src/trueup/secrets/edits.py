"""Edits to code: what one may add, and what its diff may show."""

import re
from collections import Counter
from collections.abc import Container

from trueup.base.diagnostics import Source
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


def _written_secrets(secrets: Secrets, source: Source) -> Counter[str]:
    written = Counter[str]()
    for leaf in leaves_of(source):
        if isinstance(leaf.node, Reference):
            keys = (plain_text(step.key) for step in leaf.node.steps if not isinstance(step.key, str))
            written.update(key for key in keys if secrets.hide(key) != key)
        elif not (leaf.text.isdigit() and len(leaf.text) < SHORTEST_NUMBER):
            written.update(match.text for match in secrets.within(leaf.text))
    return written
