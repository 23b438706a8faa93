"""A suite's progress as the lines that the peers print."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from trueup.base.diagnostics import Diagnostic
from trueup.config.tests.runs import RunFile
from trueup.render.plan import plan_text
from trueup.render.state import state_text
from trueup.render.style import Ink, Style, one_line
from trueup.testing.results import Cleanup, FileResult, RunResult, Verdict, conclusion

_INKS = {Verdict.SKIP: Ink.GRAY, Verdict.PASS: Ink.GREEN, Verdict.FAIL: Ink.RED, Verdict.ERROR: Ink.RED}


@dataclass(frozen=True)
class TextReporter:
    say: Callable[[str], None]
    report: Callable[[Iterable[Diagnostic]], None]
    style: Style
    verbose: bool

    def found(self, files: Sequence[RunFile]) -> None:
        self.report(())

    def file_started(self, file: str) -> None:
        self._line(file, "in progress", Ink.GRAY)

    def run_started(self, file: str, run: str) -> None:
        """Only its end gets a line."""

    def run_finished(self, file: str, result: RunResult) -> None:
        self._line(f'  run "{result.block.name}"', result.verdict.word, _INKS[result.verdict])
        if self.verbose and result.plan and not result.plan.errored:
            if result.state:
                self.say(f"\n{state_text(result.state, result.plan.schemas, self.style)}")
            else:
                self.say(plan_text(result.plan, self.style))
        self.report(result.diagnostics)

    def interrupted(self, file: str, pending: Sequence[Cleanup]) -> None:
        self.say("\ntrueup will now clean up. A second interrupt would leave these behind:")
        for cleanup in pending:
            self._list(cleanup)

    def tearing_down(self, file: str, run: str | None = None) -> None:
        if run is None:
            self._line(file, "tearing down", Ink.GRAY)

    def not_cleaned(self, file: str, cleanup: Cleanup) -> None:
        place = one_line(f"{file}/{cleanup.run}")
        self.say(f"trueup encountered an error destroying resources created while executing {place}.")
        self.report(cleanup.diagnostics)
        if cleanup.left:
            self.say(
                f"\ntrueup left the following resources in state after executing {place}, "
                "and they need to be cleaned up manually:"
            )
            self._list(cleanup)
        if cleanup.saved_as:
            self.say(f"\nTheir state is in {cleanup.saved_as}.")

    def file_finished(self, result: FileResult) -> None:
        self._line(result.name, result.verdict.word, _INKS[result.verdict])
        self.report(result.diagnostics)

    def concluded(self, results: Sequence[FileResult], passed: bool) -> None:
        word, counts = conclusion(results, passed)
        self.say(f"\n{self.style.paint(word, Ink.GREEN if passed else Ink.RED)} {counts}")

    def _line(self, subject: str, word: str, ink: Ink) -> None:
        self.say(f"{one_line(subject)}... {self.style.paint(word, ink)}")

    def _list(self, cleanup: Cleanup) -> None:
        for address in cleanup.left:
            self.say(f"  - {address}")
