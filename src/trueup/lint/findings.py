"""The rules, and what one reports."""

from enum import StrEnum
from typing import NamedTuple

from trueup.base.diagnostics import Span


class Rule(StrEnum):
    LITERAL_REFERENCE = "literal-reference"
    HIDDEN_DEPENDENCY = "hidden-dependency"
    COUNT_OVER_NAMES = "count-over-names"
    UNPINNED_VERSION = "unpinned-version"
    LITERAL_SECRET = "literal-secret"
    UNLOCKED_STATE = "unlocked-state"


SUMMARIES = {
    Rule.LITERAL_REFERENCE: "Another resource's name or ARN is spelt out, with no dependency on it.",
    Rule.HIDDEN_DEPENDENCY: "A resource needs another to exist first, and nothing in the code says so.",
    Rule.COUNT_OVER_NAMES: "count runs over a list of names, so removing one shifts all that follow.",
    Rule.UNPINNED_VERSION: "A provider or a module may change version with no change to the code.",
    Rule.LITERAL_SECRET: "A secret is written in the code.",
    Rule.UNLOCKED_STATE: "The state is shared, and nothing keeps two runs from writing it at once.",
}


class Finding(NamedTuple):
    """Its texts name things and never quote a value, since any value may be a secret."""

    rule: Rule
    span: Span
    address: str
    """The block, as its own module names it."""
    message: str
    fix: str
