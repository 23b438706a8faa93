"""The patterns of `fileset`: `*`, `**`, `?`, `[a-z]` and `{one,two}`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from trueup.base.utf8 import repaired
from trueup.functions.declare import Refusal
from trueup.functions.patterns import compiled
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.quoting import quoted

MAX_ALTERNATIVES = 10_000

_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\\.|[^\]\\])++\]|.", re.DOTALL)
_WILDCARDS = {"*": ".*", "?": "."}


def matching_files(folder: str, pattern: str) -> set[str]:
    """The paths of the regular files that match, following symbolic links."""
    tokens = _TOKEN.findall(pattern)
    if "[" in tokens or "\\" in tokens:
        raise FunctionError("the pattern has an unfinished [ ] or \\", 1)
    found: set[str] = set()
    for count, choice in enumerate(_alternatives(tokens)):
        if count == MAX_ALTERNATIVES:
            raise FunctionError(f"the pattern has more than {MAX_ALTERNATIVES:,} alternatives", 1)
        paths = {folder}
        segments = "".join(choice).split("/")
        for segment in [*segments, "*"] if segments[-1] == "**" else segments:
            paths = {match for path in paths for match in _step(path, segment)}
        files = set(filter(os.path.isfile, paths))
        if segments[-1] != "**" and _has_wildcard(segments[-1]):
            _refuse_broken_links(paths - files)
        found |= files
    return found


def _has_wildcard(segment: str) -> bool:
    return bool(re.search(r"[*?[\\]", segment))


def _refuse_broken_links(paths: set[str]) -> None:
    """To leave one out would plan the deletion of whatever was made from its file."""
    if broken := [path for path in paths if not os.path.exists(path)]:
        raise Refusal(
            "a symbolic link that matches leads nowhere; repair or remove it", 1, quoted(min(broken))
        )


def _alternatives(tokens: list[str]) -> Iterator[list[str]]:
    if "{" not in tokens:
        yield tokens
        return
    opening, depth = tokens.index("{"), 0
    cuts = [opening]
    for at in range(opening, len(tokens)):
        depth += (tokens[at] == "{") - (tokens[at] == "}")
        if depth == 0 or (depth == 1 and tokens[at] == ","):
            cuts.append(at)
        if depth == 0:
            for start, end in pairwise(cuts):
                yield from _alternatives(tokens[:opening] + tokens[start + 1 : end] + tokens[at + 1 :])
            return
    raise FunctionError("the pattern has an unfinished { }", 1)


def _step(folder: str, segment: str) -> Sequence[str]:
    if segment == "**":
        return list(_folders_below(folder, frozenset()))
    if not _has_wildcard(segment):
        return [os.path.join(folder, segment)]
    pattern = compiled(f"(?s)^{''.join(map(_translate, _TOKEN.findall(segment)))}$", 1)
    return [entry.path for entry in _entries(folder) if any(pattern.matches(repaired(entry.name).encode()))]


def _translate(token: str) -> str:
    if len(token) == 1 or token[0] == "\\":
        return _WILDCARDS.get(token) or _literal(token)
    negated = token[1] in "!^"
    members = re.findall(r"\\.|.", token[1 + negated : -1], re.DOTALL)
    return f"[{'^' * negated}{''.join('-' if member == '-' else _literal(member) for member in members)}]"


def _literal(token: str) -> str:
    return f"\\x{{{ord(token[-1]):x}}}"


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (OSError, ValueError):
        return []  # As in the peers, what can't be listed has no matches.


def _folders_below(folder: str, above: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real not in above:  # A link back to a parent would never end.
        yield folder
        for entry in _entries(folder):
            if os.path.isdir(entry):
                yield from _folders_below(entry.path, above | {real})
