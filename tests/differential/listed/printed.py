"""Differences in what a plan or an apply prints."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import groupby

from tests.conformance.facts import printed_plan
from tests.differential.listed.rounds import (
    only_opentofu_planned,
)
from tests.differential.listed.rows import row

_HIDES = re.compile(r"\(sensitive value\)|is \(or was\) sensitive")
_TELLS = re.compile(r'^  # (?!.imported from)|^Plan: |(resource|data) "|Warning')


@row("A value that equals or holds a secret")
def _hidden_text(difference, round):
    ours, texts = (
        printed_plan(round.ours.printed),
        [printed_plan(one.printed) for one in round.theirs if one.plan],
    )
    return difference.kind == "plan text" and any(_only_hides(ours, theirs) for theirs in texts)


def _only_hides(ours, theirs):
    """Each run of lines that differs must hide something, and none may say what happens to an object."""
    edits = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    runs = [(ours[a:b], theirs[c:d]) for tag, a, b, c, d in edits if tag != "equal"]
    return all(
        any(map(_HIDES.search, mine)) and not any(map(_TELLS.search, mine + other)) for mine, other in runs
    )


@row("The layout of a printed plan")
def _printed_as_in_terraform(difference, round):
    if difference.kind != "plan text" or not only_opentofu_planned(round):
        return False
    ours, theirs = (printed_plan(one.printed) for one in (round.ours, *round.theirs) if one.plan)
    text = re.sub(r" # forces replacement(?=\s+\)? ?-> \(known after)", "", "\n".join(theirs))
    reworded = text.replace("so it must be", "so must be").splitlines()
    return not _only_hides(ours, theirs) and _only_hides([*_net_elements(ours)], [*_net_elements(reworded)])


def _net_elements(lines):
    """The lines, with only what each list loses and gains in place of its elements."""
    for are_elements, run in groupby(
        lines, lambda line: bool(re.search(r",$|unchanged elements? hidden", line))
    ):
        old, new = Counter(), Counter()
        for line in run:
            if not are_elements:
                yield line
            elif match := re.fullmatch(r" *([-+~]) (.*?)(?: -> (.*))?,", line):
                old[match[2]] += match[1] != "+"
                new[match[3] or match[2]] += match[1] != "-"
        if are_elements:
            yield f"loses {sorted((old - new).elements())}, gains {sorted((new - old).elements())}"


@row("An apply's summary, when a deposed object")
def _two_changes_counted_as_one(difference, round):
    entries = [
        one for one in round.ours.plan.get("resource_changes", []) if one["change"]["actions"] != ["no-op"]
    ]
    addresses = [entry["address"] for entry in entries]
    is_shared = any("deposed" in entry and addresses.count(entry["address"]) > 1 for entry in entries)
    planned = re.findall(r"(\d+) to add, (\d+) to change, (\d+) to destroy", round.ours.printed)
    counted = re.findall(r"(\d+) added, (\d+) changed, (\d+) destroyed", round.ours.printed)
    return difference.kind == "summary" and is_shared and planned == counted
