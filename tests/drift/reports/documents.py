"""Documents like those of `drift -json`, for the cases that no small provider gives."""

from trueup.drift.reports.listing import failure_json

FAILED = {"complete": False, "errors": ["No credentials <b>@everyone</b>"], "findings": []}


def finding(address="sky_box.a", path="size", **keys):
    return {
        "address": address,
        "kind": "changed",
        "path": path,
        "code": 1,
        "state": 1,
        "live": 2,
        "sensitive": False,
        "source": {"file": "main.tf", "line": 3},
        "advice": "adopt",
        "risk": "normal",
        "reason": None,
        "import": None,
        "key": f"{address}.{path}",
        "code_known": True,
    } | keys


def document(*findings):
    return failure_json([]) | {"complete": True, "checked": 3, "findings": list(findings)}


OPEN_PORT = finding("sky_box.z", "rule", risk="high", reason="opens a port to the internet", advice="revert")
