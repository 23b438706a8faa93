"""The difference between two texts, as `diff -u` prints it."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from trueup.render.diff.align import common_subsequence

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def unified_diff(before: str, after: str, old_name: str, new_name: str) -> str:
    lines = list(hunks(_LINE.findall(before), _LINE.findall(after)))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in ([f"--- {old_name}\n", f"+++ {new_name}\n", *lines] if lines else ())
    )


class _Fewest(SequenceMatcher[str]):
    """difflib starts from the longest run, so where code repeats it can show a small edit as a huge one."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks, a, b = list[Match](), 0, 0
        for line in common_subsequence(self._old, self._new):
            old, new = self._old.index(str(line), a), self._new.index(str(line), b)
            if blocks and (old, new) == (a, b):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + 1)
            else:
                blocks.append(Match(old, new, 1))
            a, b = old + 1, new + 1
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def hunks(old: list[str], new: list[str], context: int = 3) -> Iterator[str]:
    """Each hunk's header, and then its lines as they were given, after a mark."""
    for group in _Fewest(old, new).get_grouped_opcodes(context):
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@\n"
        for tag, start, end, new_start, new_end in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end])
            yield from (f"+{line}" for line in new[new_start:new_end] if tag != "equal")


def _range(start: int, end: int) -> str:
    return str(start + 1) if end - start == 1 else f"{start + (end > start)},{end - start}"
