"""The report that `-timings` prints."""

from collections.abc import Iterator, Mapping, Sequence

from trueup.base.addresses import ProviderConfig
from trueup.engine.calls.pace import Pace
from trueup.engine.calls.pacing import provider_name
from trueup.engine.calls.timings import Phase, Timed, Timings, critical_path

_MOST_KINDS = 10
_NOTICEABLE_SECONDS = 0.05


def timings_text(timings: Timings, paces: Mapping[ProviderConfig, Pace]) -> str:
    total = timings.seconds
    rest = total - sum(phase.seconds for phase in timings.phases)
    lines = [
        "",
        f"Timings: {total:.2f}s in all",
        *(_row(phase.seconds, phase.name) for phase in timings.phases),
        _row(rest, "loading, locking, printing and prompts"),
    ]
    for phase in timings.phases:
        if phase.steps:
            lines += _phase_lines(phase)
    if throttled := {provider: pace.refusals for provider, pace in paces.items() if pace.refusals}:
        lines += ["", "Requests that were throttled:"]
        lines += [f"  {count:8}  {provider_name(provider)}" for provider, count in throttled.items()]
    return "\n".join(lines) + "\n"


def _phase_lines(phase: Phase) -> Iterator[str]:
    yield f"\nWhere the {phase.name}'s time went, summed over steps that ran at once:"
    kinds: dict[str, list[Timed]] = {}
    for step in phase.steps:
        kinds.setdefault(f"{step.step} {step.address.resource.type}", []).append(step)
    ranked = sorted(kinds, key=lambda kind: _seconds(kinds[kind]), reverse=True)
    for kind in ranked[:_MOST_KINDS]:
        yield _row(_seconds(kinds[kind]), f"{kind} ({len(kinds[kind])})")
    if others := [step for kind in ranked[_MOST_KINDS:] for step in kinds[kind]]:
        yield _row(_seconds(others), f"all others ({len(others)})")
    yield f"\nThe {phase.name}'s critical path:"
    reached = phase.start
    for step in critical_path(phase.steps):
        if step.ready - reached >= _NOTICEABLE_SECONDS:
            yield _row(step.ready - reached, "start-up, evaluation and other instances")
        queued = f" (after {step.queued:.2f}s in the queue)" if step.queued >= _NOTICEABLE_SECONDS else ""
        yield _row(step.seconds, f"{step.step} {step.address}{queued}")
        reached = step.end


def _seconds(steps: Sequence[Timed]) -> float:
    return sum(step.seconds for step in steps)


def _row(seconds: float, what: str) -> str:
    return f"  {seconds:7.2f}s  {what}"
