"""What a provider's code raises, and how anything that it raises becomes a diagnostic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.secrets.known import Secrets
from trueup.secrets.learning import learn_texts
from trueup.secrets.reach import Reach


class Error(Exception):
    """A refusal in the provider's own words, optionally blaming one attribute."""

    def __init__(self, summary: str, detail: str = "", *, attribute: str | None = None) -> None:
        super().__init__(f"{summary}: {detail}" if detail else summary)
        self.diagnostic = Diagnostic(
            Severity.ERROR, summary, detail, path=(attribute,) if attribute else None
        )


class NotFound(Exception):
    """The object no longer exists. From `read`, it drops the object; from `delete`, it is success."""


class NotKnownYet(AttributeError):
    """An attribute was read whose value comes only during apply. It ends a check or a plan hook quietly."""


def diagnose(problem: BaseException, doing: str, secrets: Iterable[str] = ()) -> TrueupError:
    if isinstance(problem, TrueupError):
        found = problem.diagnostics
    elif isinstance(problem, Error):
        found = (problem.diagnostic,)
    else:
        detail = f"{doing} raised {type(problem).__name__}{_origin(problem)}: {problem}"
        found = (Diagnostic(Severity.ERROR, "Python provider failed", detail),)
    # A provider that is served as a plugin is in no run, so it goes by its own arguments.
    own = Secrets()
    learn_texts(own, secrets, with_pieces=True)
    hide = partial(own.hide, reach=Reach.WORDS)
    return TrueupError(replace(each, summary=hide(each.summary), detail=hide(each.detail)) for each in found)


def _origin(problem: BaseException) -> str:
    """The first line of the provider's own code that the exception passed through."""
    import sysconfig
    from traceback import walk_tb

    ours = Path(__file__).parents[2]
    for frame, line in walk_tb(problem.__traceback__):
        file = Path(frame.f_code.co_filename)
        standard = file.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in file.parts
        if file.is_absolute() and not standard and not file.is_relative_to(ours):
            return f" at {file.name}:{line}"
    return ""
