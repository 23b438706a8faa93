"""The standing of watches in Prometheus's text format, as node_exporter's textfile collector reads it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from trueup.drift.findings import Kind
from trueup.drift.watch.record import Watch
from trueup.knowledge.model import Risk
from trueup.secrets.known import current
from trueup.values.json import loads

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_GAUGES = {
    "check_success": "Whether the last check ended with no error.",
    "last_check_timestamp_seconds": "When the last check began.",
    "undelivered_alerts": "Alerts that wait for the webhook.",
    "last_complete_timestamp_seconds": "When every object was last read.",
    "findings": "Open findings of drift.",
    "first_seen_timestamp_seconds": "When each open finding was first seen.",
}


class Sample(NamedTuple):
    gauge: str
    labels: str
    """As they are written, with no secret in them."""
    value: int


def samples_of(
    root: str, workspace: str, watch: Watch | None, time: str, succeeded: bool
) -> Iterator[Sample]:
    """After a failed check the findings stay as they were last seen, and are left out if nothing is known."""

    def sample(gauge: str, value: int, **labels: str) -> Sample:
        return Sample(gauge, _labels({"root": root, "workspace": workspace, **labels}), value)

    yield sample("check_success", int(succeeded))
    yield sample("last_check_timestamp_seconds", _seconds(time))
    if watch is None:
        return
    yield sample("undelivered_alerts", len(watch.outbox))
    if watch.last_success:
        yield sample("last_complete_timestamp_seconds", _seconds(watch.last_success))
    if watch.last_success or watch.known:
        findings = [loads(known.finding) for known in watch.known.values()]
        counts = Counter((finding["kind"], finding["risk"]) for finding in findings)
        for kind, risk in [
            (kind.value, risk.name.lower()) for kind in Kind if kind.is_drift for risk in Risk
        ]:
            yield sample("findings", counts[kind, risk], kind=kind, risk=risk)
        for key, known in watch.known.items():
            yield sample("first_seen_timestamp_seconds", _seconds(known.first_seen), finding=key)


def metrics_text(samples: Iterable[Sample]) -> str:
    """The format wants all the samples of one gauge together, whichever watches they come from."""
    lines: dict[str, list[str]] = {gauge: [] for gauge in _GAUGES}
    for gauge, labels, value in samples:
        lines[gauge].append(f"trueup_drift_{gauge}{{{labels}}} {value}\n")
    return "".join(
        f"# HELP trueup_drift_{gauge} {_GAUGES[gauge]}\n# TYPE trueup_drift_{gauge} gauge\n{''.join(own)}"
        for gauge, own in lines.items()
        if own
    )


def _labels(labels: Mapping[str, str]) -> str:
    return ",".join(f'{name}="{current().hide(value).translate(_ESCAPES)}"' for name, value in labels.items())


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())
