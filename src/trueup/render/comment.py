"""A comment for a pull request, built up within a limit on its size."""

from trueup.render.markdown_escape import code_span

GITHUB_LIMIT = 65_536

# Kept back at each step, for the lines that say what was left out.
_RESERVE = 200


class Comment:
    def __init__(self, limit: int) -> None:
        self.parts: list[str] = []
        self.room = limit - _RESERVE

    def add(self, text: str) -> None:
        self.parts.append(text)
        self.room -= size(text)

    def add_rows(self, rows: list[str], share: float) -> None:
        """As many as fit in a share of the room that is left."""
        floor = max(self.room * (1 - share), _RESERVE)
        for index, row in enumerate(rows):
            if self.room - size(row) < floor:
                self.add(f"\n…and {len(rows) - index} more.\n")
                return
            self.add(row)


def size(text: str) -> int:
    return len(text.encode())


def in_root(root: str) -> str:
    """What starts a row about one root of several."""
    return f"{code_span(root)}: " if root else ""
