"""The arguments that a unit's `extra_arguments` blocks add to a command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueup.base.diagnostics import error
from trueup.base.durations import parse_seconds
from trueup.config.loading.inputs import VariableFlag
from trueup.run.request import RunRequest

_TAKE_A_VALUE = {"var", "var-file", "lock-timeout", "parallelism", "out", "target", "exclude", "replace"}
# They say how to ask and how to print, which a stack command decides for all its roots.
_WITHOUT_EFFECT = {"input", "no-color", "compact-warnings", "concise", "auto-approve"}


def flags_in(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag's name and value. An operand has no name."""
    rest = iter(words)
    for word in rest:
        name, equals, text = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            yield "", word
        else:
            yield name, text if equals else next(rest, "") if name in _TAKE_A_VALUE else "true"


def variable_flags(words: Sequence[str]) -> list[VariableFlag]:
    return [
        VariableFlag("var" if name == "var" else "var-file", text)
        for name, text in flags_in(words)
        if name in ("var", "var-file")
    ]


def with_arguments(request: RunRequest, words: Sequence[str], known: Sequence[str] = ()) -> RunRequest:
    """A request with a unit's arguments, below the command's own. One that can't take effect is refused.

    `known` are the names of flags that the caller sees to.
    """
    default = RunRequest()
    for name, text in flags_in(words):
        try:
            if name == "lock-timeout":
                request = replace(request, lock_timeout=request.lock_timeout or parse_seconds(text))
            elif name == "lock":
                request = replace(request, lock=request.lock and text.lower() not in ("false", "f", "0"))
            elif name == "parallelism":
                if request.parallelism == default.parallelism:
                    request = replace(request, parallelism=max(1, int(text)))
            elif name not in ("var", "var-file", *_WITHOUT_EFFECT, *known):
                raise error(
                    "Unsupported argument in extra_arguments",
                    f"The unit adds {f'-{name}' if name else 'an operand'}, which a stack can't take. "
                    'Remove it, or run this unit with "terragrunt run".',
                )
        except ValueError:
            raise error("Invalid argument in extra_arguments", f'-{name} can\'t be "{text}".') from None
    return replace(request, variable_flags=[*variable_flags(words), *request.variable_flags])
