"""Comparing each root's plan with that of a team's own Terraform or OpenTofu."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from trueup.comparing.comparison import compare
from trueup.comparing.report import comparison_json, comparison_text, verdict
from trueup.comparing.tool import Tool
from trueup.engine.changes import PlanMode, PlanOptions
from trueup.stacks.jobs import Outcome, Site, Step
from trueup.stacks.schedule import Result
from trueup.stacks.stack import Results, Stack


@dataclass(frozen=True)
class _Compare:
    name: str
    program: str

    async def run(self, site: Site) -> None:
        root, request = site.root, site.job.request
        flags = [f"-{kind}={text}" for kind, text in root.request.variable_flags]
        flags += ["-destroy"] if request.destroy else []
        flags += [] if request.refresh else ["-refresh=false"]
        flags += ["-minimal-refresh"] if request.minimal_refresh else []
        flags += [f"-parallelism={most}"] if (most := request.for_roots.parallelism) else []
        mode = PlanMode.DESTROY if request.destroy else PlanMode.NORMAL
        options = PlanOptions(mode, request.refresh, minimal_refresh=request.minimal_refresh)
        comparison = await compare(root, options, Tool(self.name, self.program, root, flags, site.stop))
        site.outcome.report = report = comparison_json(comparison)
        if comparison.differences or comparison.varying:
            site.outcome.text = comparison_text(report, request.style)


async def compare_all(stack: Stack, name: str, program: str) -> Results:
    """Both tools read the stored outputs of other roots, so no root waits for another."""
    results = await stack.send_to_all(lambda _: _Compare(name, program), step=Step.COMPARE)
    for root, result in results.items():
        stack.audience.finished(root, result.outcome)
    return results


def compared(outcome: Outcome) -> str:
    """A root's line in the summary."""
    if not (report := outcome.report):
        return ""
    seconds = report["seconds"]
    return f"{verdict(report)} trueup {seconds['trueup']:.1f}s, {report['tool']} {seconds['tool']:.1f}s."


def compared_json(result: Result) -> dict[str, Any]:
    return {"report": result.outcome.report}
