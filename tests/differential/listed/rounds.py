"""The questions that several rules ask of a round, or of one tool's outcome in it."""

import re

from trueup.engine.graph.digraph import reachable

BOX = re.compile(r"b\d+x")
"""The label of a resource block, which is in its address and in the name and ID of each of its objects."""
LABEL = re.compile(r"[blc]\d+x")
"""That of any block."""


def forgotten_by(outcome):
    """The addresses and the IDs of the objects that a plan forgets."""
    entries = [
        one for one in outcome.plan.get("resource_changes", []) if "forget" in one["change"]["actions"]
    ]
    return {name for entry in entries for name in (entry["address"], entry["change"]["before"]["id"])}


def imported_by(outcome):
    entries = outcome.plan.get("resource_changes", [])
    return {entry["address"] for entry in entries if "importing" in entry["change"]}


def id_of(instance):
    return instance.get("attributes", {}).get("id")


def address_of(place):
    """A place in the state, as a plan writes it."""
    return re.sub(r"managed\.|\[null\]", "", place)


def may_follow_from(causes, difference, round):
    """False if the difference is about a resource that is none of these, and depends on none of them."""
    boxes = set(BOX.findall(" ".join(causes)))
    states = round.before, *(outcome.facts for outcome in (round.ours, *round.theirs))
    dependents = {
        box
        for state in states
        for place, instance in state["instances"].items()
        if boxes.intersection(BOX.findall(" ".join(instance.get("dependencies", ()))))
        for box in BOX.findall(place)
    }
    return set(BOX.findall(difference.place)) <= boxes | dependents


def flag_values(round, name):
    return [flag.partition("=")[2] for flag in round.flags if flag.startswith(f"{name}=")]


def without_keys(address):
    return re.sub(r"\[.*?\]", "", address)


def planners_of(round):
    """The other tools that made a plan."""
    return [outcome for outcome in round.theirs if outcome.plan]


def only_opentofu_planned(round):
    return [outcome.name for outcome in planners_of(round)] == ["tofu"]


def code_of(round):
    return "".join(file.read_text() for file in round.ours.folder.glob("**/main.tf"))


def box_blocks(round):
    """The label and the body of each resource block in the round's code."""
    return re.findall(r'^resource "sim_box" "(b\d+x)(.*?)^}', code_of(round), re.M | re.S)


def is_targeted_destroy(round):
    return "-destroy" in round.flags and bool(flag_values(round, "-target"))


def is_undeclared(address, round):
    """Whether it is in an instance of a module that the round's code does not have."""
    module = re.sub(r"\.?(data\.)?sim_.*", "", address)
    return bool(module) and module not in round.declared


def refused_calls(outcome):
    """The calls that the cloud refused, or left unfinished."""
    refusals = re.findall(r"It will not (\w+ \S+)\.$", outcome.printed, re.M)
    return {call.replace("finish", "create") for call in refusals}


def code_dependencies(round):
    """By a block's label, the labels of all that it may depend on in the code."""
    needs = {}
    for file in round.ours.folder.glob("**/main.tf"):
        source = "" if file.parent == round.ours.folder else file.parent.name
        for block in re.findall(r"^(?:resource|data|module|locals) .*?^}", file.read_text(), re.M | re.S):
            label, *named = LABEL.findall(block)
            needs.setdefault(label, set()).update([*named, f"calls of {source}"])
            needs.setdefault(source, set()).add(label)
            if called := re.search(r'source = ".*/(\w+)"', block):
                needs[label].add(called[1])
                needs.setdefault(f"calls of {called[1]}", set()).update(
                    {*named, f"calls of {source}"} - {label}
                )
    return {label: reachable(named, lambda one: needs.get(one, ())) for label, named in needs.items()}
