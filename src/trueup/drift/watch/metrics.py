"""A watch's standing in Prometheus's text format, as node_exporter's textfile collector reads it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime

from trueup.drift.findings import Kind
from trueup.drift.watch.record import Watch
from trueup.knowledge.model import Risk
from trueup.values.json import loads

_Samples = Iterable[tuple[Mapping[str, str], int]]
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def metrics_text(labels: Mapping[str, str], watch: Watch | None, time: str, succeeded: bool) -> str:
    """After a failed check the findings stay as they were last seen, and are left out if nothing is known."""

    def gauge(name: str, help: str, samples: _Samples) -> str:
        name = f"trueup_drift_{name}"
        lines = [f"{name}{{{_labels({**labels, **own})}}} {value}\n" for own, value in samples]
        return f"# HELP {name} {help}\n# TYPE {name} gauge\n{''.join(lines)}"

    text = gauge("check_success", "Whether the last check ended with no error.", [({}, int(succeeded))])
    text += gauge("last_check_timestamp_seconds", "When the last check began.", [({}, _seconds(time))])
    if watch is None:
        return text
    text += gauge("undelivered_alerts", "Alerts that wait for the webhook.", [({}, len(watch.outbox))])
    if watch.last_success:
        last = [(dict[str, str](), _seconds(watch.last_success))]
        text += gauge("last_complete_timestamp_seconds", "When every object was last read.", last)
    if watch.last_success or watch.known:
        findings = [loads(known.finding) for known in watch.known.values()]
        counts = Counter((finding["kind"], finding["risk"]) for finding in findings)
        pairs = [(kind.value, risk.name.lower()) for kind in Kind if kind.is_drift for risk in Risk]
        by_kind = [({"kind": kind, "risk": risk}, counts[kind, risk]) for kind, risk in pairs]
        ages = [({"finding": key}, _seconds(known.first_seen)) for key, known in watch.known.items()]
        text += gauge("findings", "Open findings of drift.", by_kind)
        text += gauge("first_seen_timestamp_seconds", "When each open finding was first seen.", ages)
    return text


def _labels(labels: Mapping[str, str]) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())
