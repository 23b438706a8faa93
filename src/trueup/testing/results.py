"""How runs and files fared, and what is told about them on the way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Protocol

from trueup.base.addresses import ObjectAddress
from trueup.base.diagnostics import Diagnostic
from trueup.config.model import Config
from trueup.config.tests.runs import RunBlock, RunFile
from trueup.engine.changes import Plan
from trueup.state.format.model import State


class Verdict(IntEnum):
    """From best to worst. After a `FAIL`, a file's runs go on; after an `ERROR`, they are skipped."""

    SKIP = 0
    PASS = 1
    FAIL = 2
    ERROR = 3

    @property
    def word(self) -> str:
        """As the text output has it."""
        return min(self, Verdict.FAIL).name.lower()


@dataclass(eq=False)
class RunResult:
    block: RunBlock
    verdict: Verdict = Verdict.SKIP
    diagnostics: list[Diagnostic] = field(default_factory=list)
    started: datetime | None = None
    seconds: float = 0.0
    config: Config | None = None
    plan: Plan | None = None
    state: State | None = None
    """What an apply left."""


@dataclass(eq=False)
class Cleanup:
    """A state that is, or was to be, destroyed with the settings of the last run that applied to it."""

    run: str
    state: State
    diagnostics: list[Diagnostic] = field(default_factory=list)
    saved_as: str | None = None

    @property
    def left(self) -> list[ObjectAddress]:
        return self.state.managed_addresses()


@dataclass(eq=False)
class FileResult:
    name: str
    runs: list[RunResult]
    diagnostics: list[Diagnostic] = field(default_factory=list)
    failed_cleanups: list[Cleanup] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.failed_cleanups:
            return Verdict.ERROR
        return max((run.verdict for run in self.runs), default=Verdict.PASS)


class Reporter(Protocol):
    def found(self, files: Sequence[RunFile]) -> None: ...

    def file_started(self, file: str) -> None: ...

    def run_started(self, file: str, run: str) -> None: ...

    def run_finished(self, file: str, result: RunResult) -> None: ...

    def interrupted(self, file: str, pending: Sequence[Cleanup]) -> None:
        """What exists now, and would stay behind if the clean-up were interrupted too."""

    def tearing_down(self, file: str, run: str | None = None) -> None: ...

    def not_cleaned(self, file: str, cleanup: Cleanup) -> None: ...

    def file_finished(self, result: FileResult) -> None: ...

    def concluded(self, results: Sequence[FileResult], passed: bool) -> None: ...


def count_runs(results: Iterable[FileResult]) -> Counter[Verdict]:
    return Counter(run.verdict for file in results for run in file.runs)


def conclusion(results: Iterable[FileResult], passed: bool) -> tuple[str, str]:
    """The last line's first word, and the rest of it."""
    counts = count_runs(results)
    failed = counts[Verdict.FAIL] + counts[Verdict.ERROR]
    skipped = f", {counts[Verdict.SKIP]} skipped" if counts[Verdict.SKIP] else ""
    return "Success!" if passed else "Failure!", f"{counts[Verdict.PASS]} passed, {failed} failed{skipped}."
