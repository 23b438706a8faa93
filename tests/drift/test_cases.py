"""Each case in `cases/` is applied, changed by hand and answered, and must leave exactly its edits.

=== what it shows
-- main.tf --           starts a file, in which a line that starts with - goes and one with + comes
> a.tags.Owner = "me"   a change by hand, in JSON. With no value, the thing is taken away.
$ ignore SELECTOR       the answer, if it is not to adopt everything
! SELECTOR: text        this finding is refused, with that text in the reason
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.drift.world import World, reasons
from trueup.drift.advising import check_drift


@dataclass
class Case:
    lines: dict = field(default_factory=dict)
    changes: list = field(default_factory=list)
    answer: list = field(default_factory=lambda: ["adopt"])
    refused: dict = field(default_factory=dict)

    def files(self, without):
        texts = {
            name: "\n".join(line[1:] if line[:1] in "+-" else line for line in lines if line[:1] != without)
            for name, lines in self.lines.items()
        }
        return {name: text.strip("\n") + "\n" for name, text in texts.items() if text.strip()}


def read_cases():
    cases = {}
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        for line in file.read_text().split("\n"):
            if line.startswith("=== "):
                case, name = cases.setdefault(f"{file.stem}: {line[4:]}", Case()), "main.tf"
            elif header := re.fullmatch("-- (.+) --", line):
                name = header[1]
            elif line.startswith("> "):
                place, _, value = line[2:].partition(" = ")
                case.changes.append((place, json.loads(value)) if value else (place,))
            elif line.startswith("$ "):
                case.answer = line.split()[1:]
            elif line.startswith("! "):
                selector, _, text = line[2:].partition(": ")
                case.refused[selector] = text
            else:
                case.lines.setdefault(name, []).append(line)
    return cases


CASES = read_cases()
VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.removesuffix("\n"),
}


def check(case, path, vary=lambda text: text):
    world = World(path / "root")
    before, after = ({name: vary(text) for name, text in case.files(sign).items()} for sign in "+-")
    world.start(before)
    for change in case.changes:
        world.change(*change)
    drift = world.findings()
    assert drift and set(drift.values()) <= {"changed", "deleted"}
    verb, *selectors = case.answer
    answer = getattr(world, verb)(*selectors)
    refused = reasons(answer)
    assert refused.keys() == case.refused.keys(), refused
    assert all(text in refused[selector] for selector, text in case.refused.items()), refused
    assert world.files() == after
    left = {each: kind for each, kind in drift.items() if each not in {f.selector for f in answer.findings}}
    assert selectors or left.keys() == refused.keys()
    if answer.updates:
        assert world.pending().keys() >= {str(change.address) for change in answer.updates}
    else:
        # What is ignored is still known, so that it is drift again if the edit is never merged.
        ignored = {finding.selector: "ignored" for finding in answer.findings if verb == "ignore"}
        assert world.findings() == left | ignored
        assert left or not world.pending()


# `make quick` has time for every fifth.
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] if n % 5 else []) for n, name in enumerate(CASES)]
)
def test_case(name, tmp_path):
    check(CASES[name], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.refused])
def test_what_would_be_refused_is_not_advised(name, tmp_path):
    case, world = CASES[name], World(tmp_path / "root")
    world.start(case.files("+"))
    for change in case.changes:
        world.change(*change)
    advice = {finding.selector: finding.advice for finding in world.run(check_drift).drift}
    assert case.answer[0] not in {advice[selector] for selector in case.refused}


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("(in any encoding)")])
def test_line_endings_and_byte_order_marks_are_kept(name, variant, tmp_path):
    check(CASES[name], tmp_path, VARIANTS[variant])
