"""What a search for renames found, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from trueup.base.addresses import Instance
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.changes import Action
from trueup.refactor.doubts import Doubt
from trueup.refactor.pairing import Ambiguity
from trueup.refactor.renames import Renames
from trueup.render.style import abridged, counted, one_line

_MOST_LISTED = 20


def renames_text(found: Renames) -> str:
    return "\n\n".join(filter(None, [_outcome(found), *remarks(found), _uncovered_text(found)]))


def _outcome(found: Renames) -> str:
    if not found.moves:
        return "No rename can be proved." if found.ambiguous or found.doubts else "Nothing looks renamed."
    actions = [change.action for change in found.plan.changes]
    return (
        f"{found.rewrite.diff()}\n{counted(len(found.moves), 'moved block')} will keep "
        f"{counted(len(found.pairs), 'object')}. With that, a plan has "
        f"{sum(each.creates for each in actions)} "
        f"to add, {actions.count(Action.UPDATE)} to change, "
        f"{sum(each.deletes for each in actions)} to destroy."
    )


def _doubts_text(doubts: Sequence[Doubt]) -> str:
    lines = [one_line(f"{old} to {new}: {reason}") for old, new, reason in doubts]
    listed = "".join(f"\n  {line}" for line in abridged(lines, _MOST_LISTED, " (see -json)"))
    advice = "A plan would destroy them. If one is the same object, write its moved block yourself."
    return f"These were not moved, since they may be different objects:\n{listed}\n\n{advice}"


def remarks(found: Renames) -> Iterator[str]:
    """A paragraph on the pairs that were left, and one on the moves that may be wrong elsewhere."""
    if found.doubts:
        yield _doubts_text(found.doubts)
    if found.endangered:
        lines = [
            one_line(f"{old} to {new}, in {', '.join(names)}")
            for (old, new, _), names in found.endangered.items()
        ]
        listed = "".join(f"\n  {line}" for line in abridged(lines, _MOST_LISTED))
        yield f"These moves are not shown to be right in other environments:{listed}"


def _uncovered_text(found: Renames) -> str:
    names = ", ".join(found.uncovered)
    return names and one_line(
        f"Other environments use this code, and may need moves of their own: {names}. "
        'Run "trueup refactor" in each, or "trueup stack refactor".'
    )


def renames_json(found: Renames, written: list[str]) -> dict[str, Any]:
    shown = found.rewrite.root.code.folder.shown_name
    return {
        "format_version": "1.0",
        "blocks": [{"from": str(old), "to": str(new), "file": shown(file)} for old, new, file in found.moves],
        "objects": [{"from": str(old), "to": str(new)} for old, new in found.pairs.items()],
        "ambiguous": [{"from": [*map(str, old)], "to": [*map(str, new)]} for old, new in found.ambiguous],
        "doubtful": [
            {"from": str(old), "to": str(new), "reason": reason} for old, new, reason in found.doubts
        ],
        "removed": [
            {"from": str(old), "to": str(new), "file": shown(file)} for old, new, file in found.undone
        ],
        "other_environments": found.uncovered,
        "destroyed": [str(change.object) for change in found.plan.changes if change.action.deletes],
        "written": written,
    }


def ambiguity_error(groups: Sequence[Ambiguity]) -> TrueupError:
    listed = "".join(f"\n\n  from: {_listed(old)}\n  to:   {_listed(new)}" for old, new in groups)
    return error(
        "Some objects can't be told apart",
        f"Each of these could have become any of the addresses beside it, so none was moved:{listed}\n\n"
        "A plan would destroy them. Write a moved block for each one to keep, and run this again.",
    )


def _listed(addresses: Sequence[Instance]) -> str:
    names = [one_line(str(each)) for each in addresses]
    return "\n        ".join(abridged(names, _MOST_LISTED, " (see -json)"))
