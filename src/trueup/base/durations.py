"""Lengths of time as the peers write them, such as `90s` or `1h30m`."""

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"


def parse_seconds(text: str) -> float:
    if not re.fullmatch(f"0|(?:{_PART}){{1,8}}", text):
        raise ValueError("a duration such as 30s or 5m")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))
