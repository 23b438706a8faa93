"""Functions on strings, which follow Go's rules for case and white space."""

from __future__ import annotations

from itertools import pairwise

from trueup.functions.declare import Family, accept, whole_argument
from trueup.functions.limits import check_text_size
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.graphemes import graphemes
from trueup.values.numbers import Number
from trueup.values.types import BOOL, NUMBER, STRING, list_type
from trueup.values.value import FALSE, TRUE, Value, boolean, string, unknown

family = Family()

_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


def _single(*forms: str) -> str:
    """The first form that is one code point, since a change of case never changes a string's length."""
    return next(form for form in forms if len(form) == 1)


@family.plain(STRING, str=STRING)
def upper(text: str) -> str:
    return text.upper() if text.isascii() else "".join(_single(c.upper(), c.title(), c) for c in text)


@family.plain(STRING, str=STRING)
def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(c.lower()[0] for c in text)


@family.plain(STRING, str=STRING)
def title(text: str) -> str:
    return "".join(_single(c.title(), c) if _ends_word(before) else c for before, c in pairwise(" " + text))


def _ends_word(character: str) -> bool:
    return not (character.isalnum() or character == "_") if character.isascii() else character in _SPACE


@family.plain(STRING, str=STRING)
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@family.plain(STRING, str=STRING, cutset=STRING)
def trim(text: str, cutset: str) -> str:
    return text.strip(cutset)


@family.plain(STRING, str=STRING)
def trimspace(text: str) -> str:
    return text.strip(_SPACE)


@family.plain(STRING, str=STRING, prefix=STRING)
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@family.plain(STRING, str=STRING, suffix=STRING)
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@family.function(BOOL, str=accept(STRING, allow_unknown=True), prefix=STRING)
def startswith(text: Value, prefix: Value) -> Value:
    if text.is_known:
        return boolean(text.data.startswith(prefix.data))
    certain = text.data.prefix
    if certain.startswith(prefix.data):
        return TRUE
    return FALSE if len(certain.encode()) >= len(prefix.data.encode()) else unknown(BOOL)


@family.plain(BOOL, str=STRING, suffix=STRING)
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@family.plain(BOOL, str=STRING, substr=STRING)
def strcontains(text: str, part: str) -> bool:
    return part in text


@family.plain(STRING, str=STRING)
def strrev(text: str) -> str:
    return "".join(reversed(graphemes(text)))


@family.plain(STRING, str=STRING, offset=NUMBER, length=NUMBER)
def substr(text: str, offset: Number, length: Number) -> str:
    start, count = whole_argument(offset, 1), whole_argument(length, 2)
    rest = graphemes(text)[start:]
    # In the peers a length of zero means "the rest" when the offset counts from the end.
    return "".join(rest if count < 0 or (count == 0 and start < 0) else rest[:count])


@family.plain(STRING, spaces=NUMBER, str=STRING)
def indent(spaces: Number, text: str) -> str:
    width = whole_argument(spaces, 0)
    if width < 0:
        raise FunctionError("the number of spaces must not be negative", 0)
    check_text_size(width * max(text.count("\n"), 1))
    return text.replace("\n", "\n" + " " * width)


@family.function(STRING, separator=STRING, lists=list_type(STRING))
def join(separator: Value, *lists: Value) -> Value:
    if not lists:
        raise FunctionError("at least one list is required")
    if not all(items.is_wholly_known for items in lists):
        return unknown(STRING)
    parts: list[str] = []
    for position, items in enumerate(lists, 1):
        texts = [item.data for item in items.data]
        if None in texts:
            raise FunctionError(
                f"element {texts.index(None)} is null; cannot concatenate null values", position
            )
        parts += texts
    check_text_size(sum(map(len, parts)) + len(separator.data) * len(parts))
    return string(separator.data.join(parts))


@family.plain(list_type(STRING), separator=STRING, str=STRING)
def split(separator: str, text: str) -> list[str]:
    return text.split(separator) if separator else list(text)
