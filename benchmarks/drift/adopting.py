"""The adopt phase: trueup edits the whole repository, and the peer's plans say whether the edits hold."""

import json
from posixpath import normpath
from typing import NamedTuple

from benchmarks.drift.change import StepFailed
from benchmarks.drift.estate import ENVIRONMENTS, LAYERS
from benchmarks.drift.results import Share
from benchmarks.drift.scoring import acting, is_secret, still_planned


class Adoption(NamedTuple):
    share: Share
    """Of the findings that are not secret. One counts if the peer then plans no change to it."""
    elsewhere: list[str]
    """What the edits make the peer plan in the environment that nobody changed."""


def adopt_in(layout, findings, folder):
    """`findings` are prod's, by layer. The diffs, the refusals and the peer's plans go to `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with layout.estate.state_restored():
        layout.prepare()
        adopted, reasons = _adopt(layout, findings, folder)
        plans = {}
        for environment, layer in ((environment, layer) for environment in ENVIRONMENTS for layer in LAYERS):
            text, plans[environment, layer] = layout.peer_plan(environment, layer)
            (folder / f"plan-{environment}-{layer}.txt").write_text(text)
        layout.take_back()
        elsewhere = [address for layer in LAYERS for address in _caused(layout, layer, plans["dev", layer])]
    open_findings = [(layer, one) for layer in LAYERS for one in findings[layer] if not is_secret(one)]
    shortfalls = {}
    for layer, finding in open_findings:
        key = layout.key(layer, finding["key"])
        if (layer, key) not in adopted:
            shortfalls[finding["key"]] = reasons.get((layer, key), "neither adopted nor refused")
        elif still_planned(adopted[layer, key], plans["prod", layer]):
            shortfalls[finding["key"]] = "adopted, but the peer still plans a change to it"
    (folder / "refusals.txt").write_text("".join(f"{key}\n  {why}\n\n" for key, why in shortfalls.items()))
    return Adoption(Share(len(open_findings), shortfalls), elsewhere)


def _caused(layout, layer, plan):
    """The changes in a plan of dev that the unedited code doesn't have. moto causes some by itself."""
    if not (changes := acting(plan)):
        return []
    anyway = acting(layout.peer_plan("dev", layer)[1])
    return [f"dev {change['address']}" for change in changes if change not in anyway]


def _adopt(layout, findings, folder):
    """One command takes all the drift. A second adopts the unmanaged objects, in the root that gets them."""
    commands = {"drift": (".", [])}
    if unmanaged := [finding for finding in findings["foundation"] if finding["kind"] == "unmanaged"]:
        types = sorted({finding["address"].split(".")[0] for finding in unmanaged})
        commands["unmanaged"] = (
            f"{layout.estate.name}/prod/foundation",
            [
                *(f"-unmanaged-type={name}" for name in types),
                *(finding["import"]["to"] for finding in unmanaged),
            ],
        )
    adopted, reasons = {}, {}
    for name, (top, words) in commands.items():
        reply = layout.trueup(f"-chdir={top}", "stack", "drift", "adopt", "-auto-approve", "-json", *words)
        (folder / f"{name}.log").write_text(reply.stdout + reply.stderr)
        if not reply.stdout.startswith("{"):
            raise StepFailed(f"trueup stack drift adopt gave no report:\n{reply.stderr[-3000:]}")
        document = json.loads(reply.stdout)
        (folder / f"{name}.diff").write_text(document["diff"])
        layout.share(normpath(f"{top}/{file}") for file in document["files"])
        for root in document["roots"]:
            _, environment, layer = normpath(f"{top}/{root['folder']}").split("/")
            if root["status"] != "done":
                raise StepFailed(
                    f"trueup stack drift adopt failed in {root['name']}:\n{reply.stderr[-3000:]}"
                )
            if environment == "prod":
                adopted |= {(layer, finding["key"]): finding for finding in root["report"]["findings"]}
                reasons |= {(layer, no["finding"]["key"]): no["reason"] for no in root["report"]["refusals"]}
    return adopted, reasons
