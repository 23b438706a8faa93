"""The benchmark still runs, and rewrites only its own part of the page. No figure is judged."""

import re
import sys
from xml.etree import ElementTree

import pytest

from benchmarks import page, speed


@pytest.mark.real_parts
def test_the_table_and_the_chart_are_rewritten(tmp_path, monkeypatch):
    before = page.PAGE.read_text()
    copy = tmp_path / "performance.md"
    copy.write_text(before)
    for module in page, speed:
        monkeypatch.setattr(module, "PAGE", copy)
    monkeypatch.setattr(sys, "argv", ["speed", "--workloads=hello", "--tools=trueup,tofu", "--write"])
    speed.main()
    marked = re.compile(r"<!-- speed -->.*<!-- /speed -->", re.DOTALL)
    assert marked.sub("", copy.read_text()) == marked.sub("", before)
    assert re.search(r"\| hello, plan \| [\d.]+ s \| [\d.]+ s \| [\d.]+× \| \d+% \|", copy.read_text())
    words = set(ElementTree.parse(tmp_path / "performance.svg").getroot().itertext())
    assert {"hello, plan", "trueup", "OpenTofu"} <= words
