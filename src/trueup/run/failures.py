"""What the user is told of an exception. It is a traceback only if TRUEUP_DEBUG asks for one."""

import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.base.utf8 import stray_text


def explain(problem: BaseException, env: Mapping[str, str]) -> Sequence[Diagnostic]:
    if env.get("TRUEUP_DEBUG"):
        traceback.print_exception(problem)
    if isinstance(problem, BaseExceptionGroup):
        return [diagnostic for inner in problem.exceptions for diagnostic in explain(inner, {})]
    return _as_error(problem).diagnostics


def _as_error(problem: BaseException) -> TrueupError:
    match problem:
        case TrueupError():
            return problem
        case KeyboardInterrupt():
            return error("Interrupted")
        case OSError(strerror=str(reason)):
            return error(
                reason, f"The system refused an operation on {problem.filename or 'a file or socket'}."
            )
        case UnicodeEncodeError(encoding="utf-8"):
            return stray_text()
        case MemoryError():
            return error("Out of memory", "Give trueup more memory, or split this root into smaller ones.")
        case RecursionError():
            return error("Nesting is too deep", "A value or an expression is nested too deeply. Flatten it.")
    # The exception's own message is left out, since it may quote a secret.
    frame = traceback.extract_tb(problem.__traceback__)[-1]
    place = "/".join(Path(frame.filename).parts[-2:])
    return error(
        "trueup failed unexpectedly",
        f"This is a bug in trueup: {type(problem).__name__} at {place}:{frame.lineno}. Whatever an apply had "
        "finished is recorded. Run again with TRUEUP_DEBUG=1 for the details to put in a report.",
    )
