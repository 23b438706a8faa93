"""Plays a history's rounds on trueup and on Terraform or OpenTofu, and gives what differs."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.conformance import facts
from tests.conformance.scenario import program
from tests.differential.configuration import files, module_instances
from tests.differential.keep import kept_or_run
from tests.differential.order import calls_out_of_order
from trueup.comparing.plans import differences

PEERS = ["terraform", "tofu"]
_STATE = "terraform.tfstate"


class Difference(NamedTuple):
    kind: str
    """What differs, without the names that vary from one history to the next."""
    place: str
    detail: str


@dataclass
class Outcome:
    """What one tool did in one round."""

    name: str
    folder: Path
    printed: str = ""
    exits: dict = field(default_factory=dict)
    plan: dict = field(default_factory=dict)
    graph: str = ""
    calls: dict = field(default_factory=dict)
    """The provider's log, for the plan and for the apply."""
    facts: dict = field(default_factory=dict)
    """What the state holds afterwards."""


class Disagreement(NamedTuple):
    """A round in which trueup agreed with no other tool."""

    number: int
    flags: list[str]
    ours: Outcome
    theirs: list[Outcome]
    differences: list[Difference]
    before: dict
    """What the state held when the round began."""
    declared: set[str]
    """The addresses of the module instances that the round's code has."""


def peers_for(seed):
    """Terraform and OpenTofu take turns to go first."""
    return PEERS if seed % 2 else PEERS[::-1]


class Player:
    def __init__(self, trueup, provider_variables, keep=None):
        """`keep` is a folder for the outcomes of Terraform and OpenTofu."""
        self.keep = keep
        self.tools = {"trueup": trueup} | {name: program(name) for name in PEERS}
        self.env = os.environ | provider_variables | {"TF_INPUT": "0", "CHECKPOINT_DISABLE": "1"}
        # Each command is over in a moment, and these save a tenth of what it costs a Go program.
        self.env |= {"GOGC": "off", "GOMAXPROCS": "1"}
        self.applied_calls = 0

    def play(self, rounds, peers):
        """Yield the disagreements. Each round goes on from what the first of `peers` left."""
        with tempfile.TemporaryDirectory() as top:
            previous = None
            for number, round in enumerate(rounds):
                start = self._prepare(Path(top, str(number)), round, previous)
                ours, theirs, found = self._run("trueup", start, round.flags), [], None
                self.applied_calls += len(_begun(ours.calls.get("apply", [])))
                for peer in ["tofu"] if any("-exclude" in flag for flag in round.flags) else peers:
                    theirs.append(self._run_peer(peer, start, round.flags))
                    found = _shared(found, list(_compare(ours, theirs[-1])), theirs)
                    if not found:
                        break
                if found:
                    declared = set(module_instances(round.modules))
                    yield Disagreement(
                        number, round.flags, ours, theirs, found, _stored_facts(start), declared
                    )
                previous = theirs[0].folder

    def _prepare(self, folder, round, previous):
        start = folder / "start"
        (start / "cloud/objects").mkdir(parents=True)
        if previous:
            passing = shutil.ignore_patterns("refuse", "calls", "slow")
            shutil.copytree(previous / "cloud", start / "cloud", ignore=passing, dirs_exist_ok=True)
            if (previous / _STATE).exists():
                shutil.copy(previous / _STATE, start)
        for name, text in (code := files(round.modules)).items():
            (start / name).parent.mkdir(exist_ok=True)
            (start / name).write_text(text)
        if round.commands:
            subprocess.run(["bash", "-ec", "\n".join(round.commands)], cwd=start, check=True)
        if len(code) > 1:
            self.tools["trueup"](["get"], start, self.env)
        return start

    def _run_peer(self, name, start, flags):
        if not self.keep:
            return self._run(name, start, flags)
        return Outcome(
            **kept_or_run(self.keep, name, start, flags, lambda: vars(self._run(name, start, flags)))
        )

    def _run(self, name, start, flags):
        outcome = Outcome(name, shutil.copytree(start, start.parent / name))
        log = outcome.folder / "cloud/calls"

        def run(*words):
            done = self.tools[name](words, outcome.folder, self.env)
            return done.returncode, done.stdout.decode(), done.stderr.decode()

        def step(command, *words):
            log.write_text("")
            outcome.exits[command], out, err = run(command, "-no-color", *words)
            outcome.printed += out + err
            outcome.calls[command] = log.read_text().splitlines()
            return outcome.exits[command] == 0

        if step("plan", "-out=saved", *flags):
            outcome.plan = json.loads(run("show", "-json", "saved")[1])
            if name == "trueup":
                (outcome.folder / "cloud/slow").write_text("0.01")
            elif _count_calls(outcome.plan) > 1:
                code, outcome.graph, errors = run("graph", "-plan=saved")
                assert code == 0 and outcome.graph, errors
            step("apply", "saved")
        outcome.facts = _stored_facts(outcome.folder)
        assert "failed unexpectedly" not in outcome.printed, outcome.printed
        return outcome


def _shared(earlier, latest, theirs):
    """The differences that hold against every tool so far. One that failed to plan has no say in the rest."""
    if earlier is None or not latest:
        return latest
    if theirs[0].exits["plan"] != theirs[-1].exits["plan"]:
        return latest if theirs[0].exits["plan"] else earlier
    places = {difference[:2] for difference in latest}
    return [difference for difference in earlier if difference[:2] in places]


def _compare(ours, theirs):
    for command in ("plan", "apply"):
        if ours.exits.get(command) != theirs.exits.get(command):
            errors = re.findall(r"^Error: ([^:\n]*)", (ours if ours.exits[command] else theirs).printed, re.M)
            failed = "trueup" if ours.exits.get(command) else "the other"
            yield Difference(f"{command} fails only for {failed}", "", "; ".join(dict.fromkeys(errors)))
            return
        if ours.exits[command] and command == "plan":
            return
        found = [*_plan_differences(ours, theirs)] if command == "plan" else []
        for call in sorted(_begun(ours.calls[command]) ^ _begun(theirs.calls[command])):
            caller = "trueup" if call in _begun(ours.calls[command]) else "the other"
            found.append(Difference(f"{call.split()[0]} in {command} only by {caller}", call, ""))
        yield from found
    # A targeted apply of theirs may leave out all that it planned, and then its graph is empty.
    if theirs.graph and theirs.calls["apply"]:
        for earlier, later in sorted(set(calls_out_of_order(theirs.graph, theirs.plan, ours.calls["apply"]))):
            kind = f"{later.split()[0]} does not wait for {earlier.split()[0]}"
            yield Difference(kind, f"{later} after {earlier}", "")
    summaries = [re.findall(r"^\w+ complete! .*", side.printed, re.M) for side in (ours, theirs)]
    if summaries[0] != summaries[1]:
        yield Difference("summary", "", f"ours {summaries[0]}, theirs {summaries[1]}")
    yield from _state_differences(ours.facts, theirs.facts)


def _plan_differences(ours, theirs):
    found = differences(ours.plan, theirs.plan)
    for section, address, path, mine, other in found:
        yield Difference(f"plan {section} {path[0]}", address, f"{path}: ours {mine!r}, theirs {other!r}")
    texts = [facts.printed_plan(side.printed) for side in (ours, theirs)]
    if not found and texts[0] != texts[1]:
        only = [[line for line in one if line not in other][:4] for one, other in (texts, texts[::-1])]
        yield Difference("plan text", "", f"ours {only[0]}, theirs {only[1]}")


def _state_differences(mine, other):
    for section in mine:
        for address in sorted(mine[section].keys() | other[section].keys()):
            left, right = mine[section].get(address), other[section].get(address)
            if left is None or right is None:
                holder = "the other" if left is None else "trueup"
                yield Difference(f"state {section} only for {holder}", address, f"{left or right}")
                continue
            for key in sorted(key for key in left.keys() | right.keys() if left.get(key) != right.get(key)):
                detail = f"ours {left.get(key)}, theirs {right.get(key)}"
                yield Difference(f"state {section} {key}", address, detail)


def _stored_facts(folder):
    state = json.loads(((folder / _STATE).exists() and (folder / _STATE).read_text()) or "{}")
    for resource in state.get("resources", []):
        for instance in resource["instances"]:
            if "deposed" in instance:  # Its own key is random.
                instance["index_key"] = instance["attributes"]["id"]
    checks = {check["config_addr"]: {"status": check["status"]} for check in state.get("check_results") or []}
    return facts.state_facts(state) | {"checks": checks}


def _count_calls(plan):
    changes = [entry["change"] for entry in plan.get("resource_changes", [])]
    return sum(action != "no-op" for change in changes for action in change["actions"])


def _begun(log):
    return {line.removeprefix("begin ") for line in log if line.startswith("begin ")}
