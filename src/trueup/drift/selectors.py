"""Selectors: an address and an optional attribute path, which pick findings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

from trueup.base.addresses import Target
from trueup.base.diagnostics import TrueupError, error
from trueup.drift.findings import Finding
from trueup.values.paths import Path, path_text, step_key

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_STEP = re.compile(rf"\.[^\W\d][\w-]*|\[(?:[0-9]+|{_QUOTED})\]")
_ADDRESS = re.compile(
    rf"(?:module\.[\w-]+(?:\[(?:[0-9]+|{_QUOTED})\])?(?:\.|\Z))*"
    rf"(?:[\w-]+\.[\w-]+(?:\[(?:[0-9]+|{_QUOTED})\])?)?"
)


class Selector(NamedTuple):
    target: Target
    steps: tuple[str, ...] = ()
    """As they are written, such as `.tags` and `["Owner"]`."""

    @classmethod
    def parse(cls, text: str) -> Selector:
        address = _ADDRESS.match(text)
        assert address
        rest = text[address.end() :]
        steps = tuple(_STEP.findall(rest))
        with suppress(TrueupError):
            if "".join(steps) == rest:
                return cls(Target.parse(address[0]), steps)
        raise error(
            "Invalid selector",
            f"{text!r} is not an address with an optional attribute. Write it like aws_instance.web, "
            'module.app or aws_s3_bucket.logs.tags["Owner"], quoted for your shell.',
        )

    def matches(self, finding: Finding) -> bool:
        if finding.importable and not self.steps and self.target[:2] == finding.importable.address[:2]:
            return True
        path = finding.path or ()
        return (
            self.target.contains(finding.address)
            and len(self.steps) <= len(path)
            and all(
                written in _spellings(path[index : index + 1]) for index, written in enumerate(self.steps)
            )
        )

    def __str__(self) -> str:
        return f"{self.target}{''.join(self.steps)}"


def select(findings: Iterable[Finding], selectors: Sequence[Selector]) -> list[Finding]:
    """The drift that any selector picks, or all of it if there are none. Each must pick something."""
    drift = [finding for finding in findings if finding.kind.is_drift]
    for selector in selectors:
        if not any(map(selector.matches, drift)):
            raise _unmatched(selector, drift)
    return [each for each in drift if not selectors or any(s.matches(each) for s in selectors)]


def _spellings(step: Path) -> tuple[str, str]:
    """`tags.Owner` may stand for `tags["Owner"]`."""
    return path_text(step), f".{step_key(step[0])}"


def _unmatched(selector: Selector, drift: Sequence[Finding]) -> TrueupError:
    nearest = get_close_matches(str(selector), {finding.selector for finding in drift}, 3, 0)
    advice = "The nearest that have:" + "".join(f"\n  {each}" for each in nearest)
    return error(
        "No drift matches the selector",
        f"Nothing at {selector} has drifted. {advice if drift else 'Nor has anything else.'}",
    )
