"""What a run measured on each platform, as a table and as a list of what went wrong."""

from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.page import table

_SHARES = {
    "found": ("Found", "Not found"),
    "apply": ("Still found after an apply by trueup", "Lost after an apply by trueup"),
    "peer": (
        "Still found after a watch, then an apply by OpenTofu or Terraform",
        "Lost after an apply by OpenTofu or Terraform",
    ),
    "revert": ("Put back by revert", "Not put back"),
    "plain": ("Findings adopted, in plain roots", "Not adopted in plain roots"),
    "terragrunt": ("Findings adopted, in Terragrunt's units", "Not adopted in Terragrunt's units"),
}


class Share(NamedTuple):
    total: int
    # By the name of each change that fell short: why, where that is known.
    reasons: dict[str, str]


class Timing(NamedTuple):
    layer: str
    plan_seconds: float
    plan_cpu: float
    drift_seconds: float
    drift_cpu: float


@dataclass
class Results:
    title: str
    shares: dict[str, Share] = field(default_factory=dict)
    # By the name of a change that was not found: what the report said that it can't see.
    blind_spots: dict[str, str] = field(default_factory=dict)
    # By finding: when it first came.
    false_alarms: dict[str, str] = field(default_factory=dict)
    further_findings: dict[str, str] = field(default_factory=dict)
    # By advised command: why it was refused, or None.
    advice: dict[str, str | None] = field(default_factory=dict)
    # By layout: what the peer plans in the other environment once the edits are made.
    spillover: dict[str, list[str]] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def shortfalls(self):
        """Lines that name everything that fell short."""
        for phase, share in self.shares.items():
            for name, reason in share.reasons.items():
                if phase == "found" and name in self.blind_spots:
                    reason = f"named as a blind spot: {self.blind_spots[name]}"
                yield _line(_SHARES[phase][1], name, reason)
        yield from (_line("False alarm", *alarm) for alarm in self.false_alarms.items())
        yield from (_line("Also on a changed object", *further) for further in self.further_findings.items())
        yield from (_line("Refused", command, why) for command, why in self.advice.items() if why)
        for layout, changes in self.spillover.items():
            yield from (_line("Changed by an edit", change, layout) for change in changes)
        yield from (_line("Error", error, "") for error in self.errors)
        for layer, plan, plan_cpu, drift, drift_cpu in self.timings:
            cpu = f"CPU {plan_cpu:.1f} s and {drift_cpu:.1f} s"
            yield _line("Time", f"{layer}: plan {plan:.1f} s, drift {drift:.1f} s", cpu)


def summary(platforms):
    """A Markdown table with a column for each platform, and a row for each figure that was measured."""
    columns = [_figures([results]) for results in platforms] + [_figures(platforms)]
    rows = [[label, *(column.get(label, "") for column in columns)] for label in columns[-1]]
    return table(["", *(results.title for results in platforms), "All"], rows)


def _figures(platforms):
    figures = {}
    for phase, (label, _) in _SHARES.items():
        if shares := [results.shares[phase] for results in platforms if phase in results.shares]:
            total, short = sum(share.total for share in shares), sum(len(share.reasons) for share in shares)
            # Rounded down, so that no figure looks better than it is.
            percent = f" ({100 * (total - short) // total}%)" if total else ""
            figures[label] = f"{total - short} of {total}{percent}"
            if phase == "found":
                named = sum(len(results.blind_spots) for results in platforms)
                figures["Of the rest, named as blind spots"] = f"{named} of {short}"
    if spillover := [changes for results in platforms for changes in results.spillover.values()]:
        figures["Changes that the edits cause in dev"] = str(sum(map(len, spillover)))
    figures["False alarms"] = str(sum(len(results.false_alarms) for results in platforms))
    if refusals := [why for results in platforms for why in results.advice.values()]:
        figures["Advised commands refused"] = f"{sum(map(bool, refusals))} of {len(refusals)}"
    if timings := [timing for results in platforms for timing in results.timings]:
        slowest = max(timing.drift_seconds / timing.plan_seconds for timing in timings)
        figures["Time of `drift` over `plan`, in the worst root"] = f"{slowest:.2f}×"
    return figures


def _line(what, name, detail):
    return " ".join((f"{what}: {name} ({detail})" if detail else f"{what}: {name}").split())
