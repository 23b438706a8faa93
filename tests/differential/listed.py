"""The differences that docs/compatibility.md lists, each under the words that begin its row there."""

import re
from collections import Counter
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from itertools import groupby

from tests.conformance.facts import printed_plan
from tests.differential.order import calls_left_out

RULES = {}
"""Each takes a difference and the round that it is from, and says whether it is this one."""
_BOX = re.compile(r"b\d+x")
"""The label of a resource block, which is in its address and in the name and ID of each of its objects."""
_HIDES = re.compile(r"\(sensitive value\)|is \(or was\) sensitive")
_TELLS = re.compile(r'^  # (?!.imported from)|^Plan: |(resource|data) "|Warning')


def excuses(disagreement):
    """The rows that explain some of a round's differences, and the differences that none explains."""
    rows, unlisted = set(), []
    for difference in disagreement.differences:
        explaining = {row for row, applies in RULES.items() if applies(difference, disagreement)}
        rows |= explaining
        unlisted += [] if explaining else [difference]
    return rows, unlisted


def _row(words):
    return lambda rule: RULES.setdefault(words, rule)


def _only_they_fail(difference, error):
    return difference.kind.endswith("fails only for the other") and re.fullmatch(error, difference.detail)


def _forgotten(outcome):
    """The addresses and the IDs of the objects that a plan forgets."""
    entries = [
        one for one in outcome.plan.get("resource_changes", []) if "forget" in one["change"]["actions"]
    ]
    return {name for entry in entries for name in (entry["address"], entry["change"]["before"]["id"])}


def _imported(outcome):
    entries = outcome.plan.get("resource_changes", [])
    return {entry["address"] for entry in entries if "importing" in entry["change"]}


def _failed_on(outcome, call, place):
    """Whether that call was refused for the object that `place` names in the state."""
    call, refusals = (
        f"{call} {_id(outcome.facts['instances'].get(place, {}))}",
        outcome.folder / "cloud/refuse",
    )
    patterns = refusals.read_text().splitlines() if refusals.exists() else []
    return f"begin {call}" in outcome.calls["apply"] and any(fnmatchcase(call, one) for one in patterns)


def _id(instance):
    return instance.get("attributes", {}).get("id")


def _address(place):
    """A place in the state, as a plan writes it."""
    return re.sub(r"managed\.|\[null\]", "", place)


def _addresses_by_id(facts, plan):
    """Where a state has each object, or else where the plan that led to it does."""
    entries = (one for one in plan.get("resource_changes", []) if one["change"]["before"])
    planned = {entry["change"]["before"]["id"]: entry["address"] for entry in entries}
    return planned | {_id(one): _address(place) for place, one in facts["instances"].items()}


def _is_kept(difference, round):
    """Whether trueup's state still has, of what differs, all that the object had before the round."""
    key, now = (
        difference.kind.removeprefix("state instances "),
        round.ours.facts["instances"][difference.place],
    )
    then = next((one for one in round.before["instances"].values() if _id(one) == _id(now)), {})
    if key == "create_before_destroy":
        return bool(now.get(key)) or not then.get(key)
    return set(now.get(key, ())) >= set(then.get(key, ()))


def _may_follow_from(causes, difference, round):
    """False if the difference is about a resource that is none of these, and depends on none of them."""
    boxes = set(_BOX.findall(" ".join(causes)))
    states = round.before, *(outcome.facts for outcome in (round.ours, *round.theirs))
    dependents = {
        box
        for state in states
        for place, instance in state["instances"].items()
        if boxes.intersection(_BOX.findall(" ".join(instance.get("dependencies", ()))))
        for box in _BOX.findall(place)
    }
    return set(_BOX.findall(difference.place)) <= boxes | dependents


def _is_stored_early(difference):
    return difference[::2] == ("state instances create_before_destroy", "ours True, theirs None")


def _flag_values(round, name):
    return [flag.partition("=")[2] for flag in round.flags if flag.startswith(f"{name}=")]


def _is_within(address, outers):
    return any(f"{address}.".startswith((f"{outer}.", f"{outer}[")) for outer in outers)


def _without_keys(address):
    return re.sub(r"\[.*?\]", "", address)


def _planners(round):
    """The other tools that made a plan."""
    return [outcome for outcome in round.theirs if outcome.plan]


def _only_opentofu_planned(round):
    return [outcome.name for outcome in _planners(round)] == ["tofu"]


def _code(round):
    return "".join(file.read_text() for file in round.ours.folder.glob("**/main.tf"))


def _box_blocks(round):
    """The label and the body of each resource block in the round's code."""
    return re.findall(r'^resource "sim_box" "(b\d+x)(.*?)^}', _code(round), re.M | re.S)


def _is_targeted_destroy(round):
    return "-destroy" in round.flags and bool(_flag_values(round, "-target"))


@_row("A value that equals or holds a secret")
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


@_row("The layout of a printed plan")
def _printed_as_in_terraform(difference, round):
    if difference.kind != "plan text" or not _only_opentofu_planned(round):
        return False
    ours, theirs = (printed_plan(one.printed) for one in (round.ours, *round.theirs) if one.plan)
    said_once = [line.replace(" # forces replacement -> ", " -> ") for line in theirs]
    said_once = [line.replace("so it must be", "so must be") for line in said_once]
    return not _only_hides(ours, theirs) and _only_hides([*_net_elements(ours)], [*_net_elements(said_once)])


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


@_row("`replace_triggered_by` that names a block with no instances")
def _trigger_with_no_instances(difference, round):
    return _only_they_fail(difference, r"(no change found for [^;]*(; )?)+")


@_row("Other dependencies that contradict each other")
def _cycle(difference, round):
    return _only_they_fail(difference, "Cycle")


@_row("A removed object that a removed `create_before_destroy` one depended on")
def _delete_made_late(difference, round):
    """A put that would wait for such a delete would also wait for the deletes ahead of that one."""
    if not re.fullmatch("(create|update|lookup) does not wait for delete", difference.kind):
        return False
    deleted = [
        one
        for one in round.before["instances"].values()
        if f"begin delete {_id(one)}" in round.ours.calls["apply"]
    ]
    late = [one for one in deleted if one.get("create_before_destroy")]
    behind = set(_BOX.findall(" ".join(name for one in late for name in one.get("dependencies", ()))))
    made_late = [one for one in deleted if one not in late and behind.intersection(_BOX.findall(_id(one)))]
    put, _, id = difference.place.partition(" after delete ")
    places = {other.place for other in round.differences}
    is_cause = any(f"{put} after delete {_id(one)}" in places for one in made_late)
    return is_cause and id in map(_id, late + made_late)


@_row("A deposed object that used something")
def _deposed_goes_first(difference, round):
    """It would also wait for the deletes ahead of the one that it used."""
    if difference.kind != "delete does not wait for delete":
        return False
    later = difference.place.split()[1]
    deposed = [
        one for place, one in round.before["instances"].items() if "(deposed)" in place and _id(one) == later
    ]
    needs = set(_BOX.findall(" ".join(name for one in deposed for name in one.get("dependencies", ()))))
    awaited = [
        one.place.split()[-1] for one in round.differences if one.place.startswith(f"delete {later} after")
    ]
    used = [id for id in awaited if needs.intersection(_BOX.findall(id))]
    return bool(used) and _may_follow_from(
        used, difference._replace(place=difference.place.split()[-1]), round
    )


@_row("`-target` of a block in `module.a[0]`")
def _outside_the_target(difference, round):
    targets = _flag_values(round, "-target")
    blocks = [_without_keys(target) for target in targets]

    def is_outside(address):
        return _is_within(_without_keys(address), blocks) and not _is_within(address, targets)

    return _is_spared(
        difference, round, lambda address: is_outside(address) and _is_undeclared(address, round)
    )


@_row("`-exclude=module.a[1]`, when that instance is no longer declared")
def _inside_the_exclusion(difference, round):
    excludes = _flag_values(round, "-exclude")
    return _is_spared(difference, round, lambda one: _is_within(one, excludes) and _is_undeclared(one, round))


@_row("`destroy -target=module.a[0]`")
def _in_another_instance(difference, round):
    def stands_apart(address, target):
        steps = zip(*(re.findall(r"module\.(\w+)([^.]*)", one) for one in (address, target)), strict=False)
        return next((ours[0] == named[0] and bool(named[1]) for ours, named in steps if ours != named), False)

    targets = _flag_values(round, "-target")
    return _is_targeted_destroy(round) and _is_spared(
        difference, round, lambda address: all(stands_apart(address, target) for target in targets)
    )


def _is_undeclared(address, round):
    module = re.sub(r"\.?(data\.)?sim_.*", "", address)
    return bool(module) and module not in round.declared


def _is_spared(difference, round, is_left_out):
    """Whether it is about an object that the flags leave out, and that trueup has left as it was."""
    spared, ids = set(), set()
    for place, instance in round.ours.facts["instances"].items():
        address = _address(place)
        if is_left_out(address) and instance in round.before["instances"].values():
            spared |= {place, address}
            ids.add(_id(instance))
    match difference.kind:
        case "plan resource actions" | "plan drift actions":
            return difference.place in spared and "ours <Gap.ABSENT" in difference.detail
        case "read in plan only by the other" | "delete in apply only by the other":
            return difference.place.split()[1] in ids
        case "summary":
            return any(f"begin delete {id}" in round.theirs[0].calls.get("apply", ()) for id in ids)
        case kind:
            return kind.startswith("state instances") and difference.place in spared


@_row("`destroy`, with a `removed` block")
def _forgotten_in_destroy(difference, round):
    kinds = "plan resource actions", "delete in apply only by the other", "read in plan only by the other"
    entries = [entry for outcome in round.theirs for entry in outcome.plan.get("resource_changes", [])]
    planned = {
        name for one in entries for name in (one["address"], (one["change"]["before"] or {}).get("id"))
    }
    drifted = {one["address"] for outcome in round.theirs for one in outcome.plan.get("resource_drift", [])}
    forgotten = _forgotten(round.ours) if "removed {" in _code(round) else set()
    name = difference.place.rpartition(" ")[2]
    is_seen = name in planned | drifted or difference.kind == "read in plan only by the other"
    is_about_one = difference.kind in kinds and name in forgotten and is_seen
    is_counted = difference.kind == "summary" and bool(forgotten)
    return "-destroy" in round.flags and (is_about_one or is_counted)


@_row("An object whose update or delete fails")
def _marks_after_a_failure(difference, round):
    kept = [f"state instances {key}" for key in ("sensitive", "create_before_destroy", "dependencies")]
    calls = "update", "delete"
    has_failed = difference.kind in kept and any(
        _failed_on(round.ours, one, difference.place) for one in calls
    )
    return has_failed and _is_kept(difference, round)


@_row("`destroy`, with a data source whose")
def _read_in_destroy(difference, round):
    kinds = "state instances attributes", "state instances only for trueup"
    is_stored = difference.kind in kinds and "data.sim_lookup" in difference.place
    if "-destroy" not in round.flags or not (is_stored or difference.kind == "lookup in plan only by trueup"):
        return False
    code, label = _code(round), re.findall(r"l\d+x", difference.place)[-1]
    bodies = re.findall(rf'^data "sim_lookup" "{label}"(.*?)^}}', code, re.M | re.S)
    if re.search(r"c\d+x", difference.place):
        bodies += re.findall(r'^module "(.*?)^}', code, re.M | re.S)
    return bool(re.search(r"\b(sim_box|data|module|local)\.", "".join(bodies)))


@_row("A condition on an object that could not be created")
def _condition_on_nothing(difference, round):
    is_unknown = difference.kind == "state checks status" and difference.detail.startswith("ours unknown")
    return is_unknown and round.ours.exits["apply"] != 0


@_row("`create_before_destroy` on or behind an imported object")
def _order_of_an_import(difference, round):
    imported = set(_BOX.findall(" ".join(_imported(round.ours))))
    instances = round.ours.facts["instances"].items()
    needs = [one.get("dependencies", ()) for place, one in instances if imported & {*_BOX.findall(place)}]
    behind = set(_BOX.findall(" ".join(name for names in needs for name in names)))
    return _is_stored_early(difference) and set(_BOX.findall(difference.place)) <= imported | behind


@_row("`create_before_destroy` on a block that names one instance")
def _order_of_a_sibling(difference, round):
    block = difference.place.rpartition("[")[0]
    siblings = (
        one for place, one in round.theirs[0].facts["instances"].items() if place.startswith(f"{block}[")
    )
    return _is_stored_early(difference) and any(one.get("create_before_destroy") for one in siblings)


@_row("An import into a block with sensitive arguments")
def _marks_of_an_import(difference, round):
    kinds = ["plan resource before_sensitive"]
    if _only_opentofu_planned(round):
        kinds += ["plan resource after_sensitive", "state instances sensitive"]
    return difference.kind in kinds and _address(difference.place) in _imported(round.ours)


@_row("`destroy` |")
def _code_that_does_not_plan(difference, round):
    """Only mistakes that the ordinary plan makes, in what it would create or change, are passed over."""
    if "-destroy" not in round.flags or difference.kind != "plan fails only for the other":
        return False
    printed = " ".join(word for outcome in round.theirs for word in outcome.printed.split())
    doomed = {entry["address"] for entry in round.ours.plan.get("resource_changes", [])}
    protected = re.findall(r"Resource (?:instance )?(\S+) has ", printed)
    passed_over = ["Resource postcondition failed", "no change found for .*", "Invalid index"]
    passed_over += ["Configuration for import target does not exist", "Invalid import 'to' expression"]
    passed_over += ["Cannot import non-existent remote object"]
    passed_over += ["Instance cannot be destroyed"] if protected and doomed.isdisjoint(protected) else []
    return all(re.fullmatch("|".join(passed_over), error) for error in difference.detail.split("; "))


@_row("A plan with `-target` or `-exclude` that takes in")
def _applied_less_than_planned(difference, round):
    """The graph of their apply shows what they leave out."""
    is_partial = _flag_values(round, "-target") or _flag_values(round, "-exclude")
    if not (is_partial and round.ours.plan):
        return False
    left_out = {
        call
        for theirs in _planners(round)
        for call in calls_left_out(theirs.graph, theirs.plan)
        if f"begin {call}" in round.ours.calls["apply"] and f"begin {call}" not in theirs.calls["apply"]
    }
    if difference.kind == "apply fails only for trueup":
        refused = re.findall(r"It will not (\w+ \S+)\.$", round.ours.printed, re.M)
        return bool(refused) and left_out >= {call.replace("finish", "create") for call in refused}
    follows = difference.kind.endswith("in apply only by trueup") or difference.kind.startswith(
        ("state", "summary")
    )
    return bool(left_out) and follows and _may_follow_from(left_out, difference, round)


@_row("An output that uses both what `-target` or `-exclude` takes in")
def _output_that_was_not_planned(difference, round):
    is_partial = _flag_values(round, "-target") or _flag_values(round, "-exclude")
    if not (is_partial and difference.kind.startswith("state outputs")):
        return False
    name, plans = difference.place, [outcome.plan for outcome in round.theirs if outcome.plan]
    is_kept = round.ours.facts["outputs"].get(name) == round.before["outputs"].get(name)
    return is_kept and all(name not in plan.get("output_changes", {}) for plan in plans)


@_row("A destroy, while the code has other dependencies than the state")
def _both_orders_are_kept(difference, round):
    if "-destroy" not in round.flags:
        return False
    if difference.kind == "delete does not wait for delete":
        later, earlier = (_BOX.findall(id)[-1] for id in difference.place.split()[1::3])
        stored = (one for one in round.before["instances"].values() if later in _id(one))
        return any(earlier in name for one in stored for name in one.get("dependencies", ()))
    held = [
        one.place.split()[1] for one in round.differences if one.kind == "delete in apply only by the other"
    ]
    if not (round.ours.exits.get("apply") and _has_other_dependents(held, round)):
        return False
    if difference.kind == "delete in apply only by the other":
        return True
    id = _id(round.ours.facts["instances"].get(difference.place, {}))
    return difference.kind == "state instances only for trueup" and (
        id in held or "data." in difference.place
    )


def _has_other_dependents(ids, round):
    """Whether trueup has reason to hold back one of these objects that the other tools lack.

    Either they have dropped a stored dependency on it, or they have not looked at the code of its dependents.
    """
    boxes = {_BOX.findall(id)[-1] for id in ids}
    renewed = [one.place for one in round.differences if one.kind == "state instances dependencies"]
    stored = " ".join(
        name for place in renewed for name in round.ours.facts["instances"][place].get("dependencies", ())
    )
    left = set(_BOX.findall(" ".join(round.theirs[0].facts["instances"])))
    bodies = [body for label, body in _box_blocks(round) if label in left and _is_targeted_destroy(round)]
    is_indirect = any(re.search(r"\b(module|local)\.|var.given", body) for body in bodies)
    return bool(boxes) and (is_indirect or not boxes.isdisjoint(_BOX.findall(" ".join([stored, *bodies]))))


@_row("A failed call in one instance of a module, with `-exclude`")
def _other_instances_wait(difference, round):
    excluded = {_without_keys(address) for address in _flag_values(round, "-exclude")}
    only_theirs = [one.place for one in round.differences if one.kind.endswith("in apply only by the other")]
    entries = round.ours.plan.get("resource_changes", [])
    # OpenTofu also excludes the node that joins the instances of whatever depends on an excluded block.
    in_modules = {box for one in entries if "]." in one["address"] for box in _BOX.findall(one["address"])}
    went_on = [call for call in only_theirs if in_modules.intersection(_BOX.findall(call))]
    follows = difference.place in went_on or difference.kind.startswith("state")
    has_failed = bool(excluded) and all(one.exits.get("apply") for one in (round.ours, *round.theirs))
    return has_failed and bool(went_on) and follows and _may_follow_from(went_on, difference, round)


@_row("`create_before_destroy` that a new or changed object inherits")
def _order_from_an_idle_block(difference, round):
    if difference.kind != "state instances create_before_destroy":
        return False
    id = _id(round.ours.facts["instances"][difference.place])
    is_put = {f"begin update {id}", f"begin create {id.rpartition('.')[0]}"} & {*round.ours.calls["apply"]}
    planners = [outcome.name for outcome in round.theirs if outcome.plan]
    if _is_stored_early(difference):
        return bool(is_put) and planners == ["tofu"]
    return bool(is_put) and planners == ["terraform"] and bool(_flag_values(round, "-target"))


@_row("An object that a `removed` block forgets")
def _forgotten_as_in_terraform(difference, round):
    forgotten = _forgotten(round.ours)
    if not (forgotten and _only_opentofu_planned(round)):
        return False
    is_read = difference.kind == "read in plan only by the other" and difference.place.split()[1] in forgotten
    id = _id(round.ours.facts["instances"].get(difference.place, {}))
    has_waited = difference.kind == "state instances only for trueup" and id in forgotten
    is_listed = (
        is_read or difference.kind in ("plan text", "summary") or (has_waited and round.ours.exits["apply"])
    )
    if difference.kind.startswith(("plan resource", "plan drift")) and difference.place in forgotten:
        drift = _planners(round)[0].plan.get("resource_drift", [])
        is_listed = any(entry["address"] == difference.place for entry in drift)
    if difference.kind == "state instances dependencies":
        ours, theirs = (one.facts["instances"][difference.place] for one in (round.ours, *_planners(round)))
        blocks = set(map(_without_keys, forgotten))
        is_listed = {*ours.get("dependencies", ())} ^ {*theirs.get("dependencies", ())} <= blocks
    return bool(is_listed)


@_row("`count` added to or removed from a module call")
def _module_follows_its_count(difference, round):
    """The others replace some of the module's objects, so all that depends on those differs too."""
    before, ours = _addresses_by_id(round.before, {}), _addresses_by_id(round.ours.facts, round.ours.plan)

    def moved_only_by_trueup(outcome):
        return {
            ours[id]
            for id, theirs in _addresses_by_id(outcome.facts, outcome.plan).items()
            if id in ours and id in before and ours[id].count("[0].") != before[id].count("[0].")
            if theirs != ours[id] and theirs.replace("[0].", ".") == ours[id].replace("[0].", ".")
        }

    unmoved = [moved_only_by_trueup(outcome) for outcome in _planners(round)]
    return bool(unmoved) and all(unmoved) and _may_follow_from(set().union(*unmoved), difference, round)


@_row("The objects that a destroy leaves")
def _dependencies_of_survivors(difference, round):
    kinds = "state instances dependencies", "state instances create_before_destroy"
    if "-destroy" not in round.flags or difference.kind not in kinds:
        return False
    key, now = difference.kind.split()[-1], round.ours.facts["instances"][difference.place]
    return any(
        _id(one) == _id(now) and one.get(key) == now.get(key) for one in round.before["instances"].values()
    )


@_row("A replacement of an object whose ignored argument")
def _marks_of_a_replacement(difference, round):
    """The marks also reach whatever uses that argument."""
    entries = round.ours.plan.get("resource_changes", [])
    replaced = {entry["address"] for entry in entries if len(entry["change"]["actions"]) == 2}
    blocks = _box_blocks(round)

    def is_ignored(other):
        argument = re.findall(r"\w+", other.detail)[1]
        ignores = rf"ignore_changes = (all|.*\b{argument}\b)"
        return any(label in other.place and re.search(ignores, body) for label, body in blocks)

    marks = [other for other in round.differences if other.kind == "plan resource after_sensitive"]
    causes = [other.place for other in marks if other.place in replaced and is_ignored(other)]
    return difference in marks and bool(causes) and _may_follow_from(causes, difference, round)


@_row("An apply's summary, when a deposed object")
def _two_changes_counted_as_one(difference, round):
    entries = [
        one for one in round.ours.plan.get("resource_changes", []) if one["change"]["actions"] != ["no-op"]
    ]
    addresses = [entry["address"] for entry in entries]
    is_shared = any("deposed" in entry and addresses.count(entry["address"]) > 1 for entry in entries)
    planned = re.findall(r"(\d+) to add, (\d+) to change, (\d+) to destroy", round.ours.printed)
    counted = re.findall(r"(\d+) added, (\d+) changed, (\d+) destroyed", round.ours.printed)
    return difference.kind == "summary" and is_shared and planned == counted


@_row("A planned update that turns out to change nothing")
def _update_of_nothing(difference, round):
    ours = round.ours
    id = ours.facts["instances"].get(difference.place, {}).get("attributes", {}).get("id")
    changes = [entry["change"] for entry in ours.plan.get("resource_changes", [])]
    is_planned = any(change["actions"] == ["update"] and change["before"]["id"] == id for change in changes)
    is_called = f"begin update {id}" in ours.calls.get("apply", ())
    return difference.kind == "state instances dependencies" and is_planned and not is_called
