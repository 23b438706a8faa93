"""The cases in checks.txt, each of which was also put to Terraform and OpenTofu."""

import re
from pathlib import Path

import pytest

from trueup.base.diagnostics import TrueupError


def cases():
    _, *parts = re.split(r"^=== (.*)\n(.*)\n", (Path(__file__).parent / "checks.txt").read_text(), flags=re.M)
    for name, outcome, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        _, *files = re.split(r"^-- (.*) --\n", text, flags=re.M)
        yield pytest.param(dict(zip(files[::2], files[1::2], strict=True)), outcome, id=name)


def clean(name, text):
    return text


def windows(name, text):
    # The peers refuse a byte order mark in JSON, and so do we.
    return ("" if name.endswith(".json") else "\ufeff") + text.rstrip().replace("\n", "\r\n")


@pytest.mark.parametrize("variant", [clean, windows])
@pytest.mark.parametrize(("texts", "outcome"), list(cases()))
def test_case(load, texts, outcome, variant):
    try:
        load({name: variant(name, text) for name, text in texts.items()})
        found = ["accepted"]
    except TrueupError as problem:
        found = [f"{d.span.source.name}:{d.span.line}: {d.summary}" for d in problem.diagnostics]
    assert found == [outcome]
