"""A suite's progress as the peers' stream of JSON messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueup.config.model import Config
from trueup.config.tests.runs import RunFile
from trueup.engine.changes import Plan
from trueup.render.json.plan import plan_json
from trueup.render.json.schema import schemas_json
from trueup.render.json.state import state_json
from trueup.render.stream import JsonStream
from trueup.render.style import counted
from trueup.state.format.model import State
from trueup.testing.results import Cleanup, FileResult, RunResult, Verdict, conclusion, count_runs

_PLAN_KEYS = ("output_changes", "resource_changes", "resource_drift", "relevant_attributes")


@dataclass(frozen=True)
class JsonReporter:
    stream: JsonStream
    verbose: bool

    def found(self, files: Sequence[RunFile]) -> None:
        runs = counted(sum(len(file.runs) for file in files), "run block")
        abstract = {file.name: [run.name for run in file.runs] for file in files}
        text = f"Found {counted(len(files), 'file')} and {runs}"
        self.stream.message("test_abstract", text, test_abstract=abstract)

    def file_started(self, file: str) -> None:
        self._progress(file, None, "in progress", progress="starting")

    def run_started(self, file: str, run: str) -> None:
        self._progress(file, run, "in progress", progress="starting", elapsed=0)

    def run_finished(self, file: str, result: RunResult) -> None:
        run, verdict = result.block.name, result.verdict
        self._progress(file, run, verdict.word, progress="complete", status=verdict.name.lower())
        self.stream.diagnostics(result.diagnostics, **_place(file, run))
        if self.verbose and result.plan and not result.plan.errored and result.config:
            kind = "state" if result.state else "plan"
            shown = _state(result.state, result.plan) if result.state else _plan(result.plan, result.config)
            schemas = schemas_json(result.plan.schemas)
            shown["provider_format_version"] = schemas.pop("format_version")
            fields: dict[str, Any] = {**_place(file, run), f"test_{kind}": shown | schemas}
            self.stream.exact_message(f"test_{kind}", f"-verbose flag enabled, printing {kind}", **fields)

    def interrupted(self, file: str, pending: Sequence[Cleanup]) -> None:
        text = "trueup was interrupted, and will now clean up. A second interrupt would leave these behind."
        states = {cleanup.run: _left(cleanup) for cleanup in pending}
        self._say("test_interrupt", text, file, None, {"states": states}, "warn")

    def tearing_down(self, file: str, run: str | None = None) -> None:
        self._progress(file, run, "tearing down", progress="teardown", **({"elapsed": 0} if run else {}))

    def not_cleaned(self, file: str, cleanup: Cleanup) -> None:
        if cleanup.left:
            text = (
                f"trueup left some resources in state after executing {file}/{cleanup.run}, "
                "they need to be cleaned up manually."
            )
            body = {"failed_resources": _left(cleanup), "state_file": cleanup.saved_as}
            self._say("test_cleanup", text, file, cleanup.run, body, "error")
        self.stream.diagnostics(cleanup.diagnostics, **_place(file, cleanup.run))

    def file_finished(self, result: FileResult) -> None:
        verdict = result.verdict
        self._progress(result.name, None, verdict.word, progress="complete", status=verdict.name.lower())
        self.stream.diagnostics(result.diagnostics, **_place(result.name, None))

    def concluded(self, results: Sequence[FileResult], passed: bool) -> None:
        counts = count_runs(results)
        worst = max([Verdict.PASS if passed else Verdict.FAIL, *(result.verdict for result in results)])
        summary = {
            "status": worst.name.lower(),
            "passed": counts[Verdict.PASS],
            "failed": counts[Verdict.FAIL],
            "errored": counts[Verdict.ERROR],
            "skipped": counts[Verdict.SKIP],
        }
        self.stream.message("test_summary", " ".join(conclusion(results, passed)), test_summary=summary)

    def _progress(self, file: str, run: str | None, word: str, **fields: Any) -> None:
        if run is None:
            self._say("test_file", f"{file}... {word}", file, run, {"path": file, **fields})
        else:
            self._say("test_run", f'  "{run}"... {word}', file, run, {"path": file, "run": run, **fields})

    def _say(
        self, type: str, text: str, file: str, run: str | None, body: object, level: str = "info"
    ) -> None:
        self.stream.message(type, text, level, **_place(file, run), **{type: body})


def _place(file: str, run: str | None) -> dict[str, str]:
    return {"@testfile": file} | ({"@testrun": run} if run else {})


def _left(cleanup: Cleanup) -> list[dict[str, str]]:
    return [
        {"instance": str(instance)} | ({"deposed_key": deposed} if deposed else {})
        for instance, deposed in cleanup.left
    ]


def _state(state: State, plan: Plan) -> dict[str, Any]:
    whole = state_json(state, plan.schemas)
    return {"state_format_version": whole["format_version"], "root_module": {}, **whole.get("values", {})}


def _plan(plan: Plan, config: Config) -> dict[str, Any]:
    whole = plan_json(plan, config)
    kept = {key: whole[key] for key in _PLAN_KEYS if key in whole}
    return {"plan_format_version": whole["format_version"], **kept}
