"""The phases of the benchmark on one platform. It knows trueup only by its commands and their JSON."""

import json
import resource
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.drift.adopting import adopt_in
from benchmarks.drift.change import StepFailed
from benchmarks.drift.estate import ENVIRONMENTS, LAYERS, STATE_BUCKET
from benchmarks.drift.layouts import LAYOUTS
from benchmarks.drift.results import Results, Share, Timing
from benchmarks.drift.scoring import blind_spot_for, drift_in, points_at, selector, unexplained

_UNRELATED_EDIT = 'resource "terraform_data" "release" {}\n'


class Trial:
    """With `plain_apply`, an unrelated apply undoes what it can. `one_by_one` merges no commands.

    `edits` is the folder for what the adopt phase leaves to be read.
    """

    def __init__(self, estate, plain_apply=False, one_by_one=False, edits=None):
        self.edits = edits or estate.folder.parent / "edits"
        self.estate, self.changes = estate, estate.platform.changes
        self.plain_apply, self.one_by_one = plain_apply, one_by_one
        self.results = Results(estate.platform.title)
        self.untouched_readings = {}
        self.found = []
        # By layer, the drift in prod at the last check of the state as it now is.
        self.findings = {}

    def build(self):
        self.estate.build()

    def quiet(self):
        for environment in ENVIRONMENTS:
            self._expect_nothing(environment, "before any change")

    def change(self):
        self.untouched_readings = self._readings(self.changes)
        for change in self.changes:
            change.make(self.estate.variables)
        in_place = self._in_place(self.changes)
        idle = [change.name for change in self.changes if change not in in_place]
        self.results.errors += [f"left out, as the server doesn't show it: {name}" for name in idle]
        self.changes = in_place

    def find(self):
        reports = {layer: [self._drift("prod", layer)] for layer in LAYERS}
        self.findings = {layer: drift_in(reports[layer][0]) for layer in LAYERS}
        # The search is a command of its own, because one for a type that can't be searched must fail.
        search = self._drift("prod", "foundation", *_search_flags(self.changes), may_fail=True)
        reports["foundation"].append(search)
        self.findings["foundation"] += [new for new in drift_in(search) if new["kind"] == "unmanaged"]
        self.found = self._seen(self.changes, self.findings)
        self.results.shares["found"] = _share(self.changes, self.found)
        for change in self.changes:
            if change not in self.found and (spot := blind_spot_for(change, reports[change.target.layer])):
                self.results.blind_spots[change.name] = spot
        self._note_unexplained(self.findings, "after the changes")

    def dev(self):
        self._expect_nothing("dev", "after the changes to prod")

    def time(self):
        for layer in LAYERS:
            rounds = [[self._cost(layer, command) for command in ("plan", "drift")] for _ in range(5)]
            # A shared machine's speed wanders, so only runs that follow each other are compared.
            plan, drift = sorted(rounds, key=lambda pair: pair[1][0] / pair[0][0])[len(rounds) // 2]
            self.results.timings.append(Timing(layer, *plan, *drift))

    def adopt(self):
        """It has checkouts of its own, and puts the states back, so the later phases see none of it."""
        for name, layout in LAYOUTS.items():
            folder = self.edits / f"{self.estate.name}-{name}"
            adoption = adopt_in(layout(self.estate), self.findings, folder)
            self.results.shares[name], self.results.spillover[name] = adoption

    def peer(self):
        """The state is put back afterwards, so that the watch's record is no help in the next phase."""
        with self.estate.state_restored():
            for layer in LAYERS:
                self.estate.run("trueup", "prod", layer, "drift", "watch", "-once", exits=(0, 2))
            self._apply_unrelated(self.estate.peer, "peer")

    def apply(self):
        self.findings = self._apply_unrelated("trueup", "apply")

    def advice(self):
        """Adopt and ignore are only tried. An advised revert is judged when it is carried out."""
        for layer, findings in self.findings.items():
            for answer in ("adopt", "ignore", "revert") if self.one_by_one else ("adopt", "ignore"):
                advised = [finding for finding in findings if finding["advice"] == answer]
                for batch in [[finding] for finding in advised] if self.one_by_one else [advised]:
                    self._note_advice(batch, self._answer(layer, answer, batch, "-dry-run"))

    def revert(self):
        wanted, reasons = self._in_place(self.found), {}
        for layer, findings in self.findings.items():
            chosen = [finding for finding in findings if "revert" not in finding.get("obstacles", ())]
            reasons |= {finding["key"]: finding.get("obstacles", {}).get("revert") for finding in findings}
            reasons |= self._answer(layer, "revert", chosen, "-auto-approve")
        left = self._in_place(wanted)
        share = self.results.shares["revert"] = _share(wanted, [one for one in wanted if one not in left])
        for change in left:
            for finding in self._findings_for(change, self.findings):
                reasons[finding["key"]] = reasons[finding["key"]] or "reported as done, and still there"
                share.reasons[change.name] = reasons[finding["key"]]
        everything = [finding for findings in self.findings.values() for finding in findings]
        self._note_advice([finding for finding in everything if finding["advice"] == "revert"], reasons)

    def _apply_unrelated(self, tool, phase):
        """Apply a new resource, and refresh the state with everything. Gives the drift that is then found."""
        findings = {}
        for layer in LAYERS:
            edit = self.estate.root(tool, "prod", layer) / "release.tf"
            edit.write_text(_UNRELATED_EDIT)
            for flags in (
                [[]] if self.plain_apply else [["-target=terraform_data.release"], ["-refresh-only"]]
            ):
                self.estate.run(tool, "prod", layer, "apply", "-auto-approve", "-no-color", *flags)
            flags = _search_flags(self.found) if layer == "foundation" else []
            findings[layer] = drift_in(self._drift("prod", layer, *flags))
        # What the apply really put back is no miss.
        in_place = self._in_place(self.found)
        self.results.shares[phase] = _share(in_place, self._seen(in_place, findings))
        self._note_unexplained(findings, f"after an apply by {tool}")
        return findings

    def _drift(self, environment, layer, *flags, may_fail=False):
        reply = self.estate.run("trueup", environment, layer, "drift", "-json", *flags, exits=(0, 1, 2))
        report = self._document(reply)
        if report is None:
            raise StepFailed(f"trueup drift gave no report in {environment}/{layer}:\n{reply.stderr}")
        # The bucket that holds the states really is in none of them, and is not to be answered.
        report["findings"] = [
            finding for finding in report["findings"] if selector(finding) != f"aws_s3_bucket.{STATE_BUCKET}"
        ]
        if not may_fail:
            self.results.errors += [f"{environment}/{layer}: {error}" for error in report["errors"]]
        return report

    def _answer(self, layer, answer, findings, flag):
        """Give one answer to all the findings in one command. Gives the reason for each refusal, by key."""
        if not findings:
            return {}
        selectors = [selector(finding) for finding in findings]
        if answer == "revert":
            selectors += [other for finding in findings for other in finding.get("revert_with", ())]
        types = {finding["address"].split(".")[0] for finding in findings if finding["kind"] == "unmanaged"}
        words = ["drift", answer, "-json", flag, *_type_flags(types), *dict.fromkeys(selectors)]
        reply = self.estate.run("trueup", "prod", layer, *words, exits=(0, 1))
        if (document := self._document(reply)) and "refusals" in document:
            return {refusal["finding"]["key"]: refusal["reason"] for refusal in document["refusals"]}
        failure = f"{layer}: drift {answer} failed: {reply.stderr.strip()[-1500:]}"
        self.results.errors.append(failure)
        return {finding["key"]: "the whole command failed" for finding in findings}

    def _document(self, reply):
        """The command's JSON, if it gave any. It is also written to the estate's log."""
        with (self.estate.folder / "commands.log").open("a") as log:
            log.write(f"$ {' '.join(reply.args)}\n{reply.stdout}{reply.stderr}\n")
        return json.loads(reply.stdout) if reply.stdout.startswith("{") else None

    def _cost(self, layer, command):
        """Seconds on the clock, and of CPU with the plugins'. Nothing else may run meanwhile."""
        start, cpu = time.perf_counter(), _children_cpu()
        self.estate.run("trueup", "prod", layer, command, exits=(0, 2))
        return time.perf_counter() - start, _children_cpu() - cpu

    def _expect_nothing(self, environment, when):
        for layer in LAYERS:
            for finding in drift_in(self._drift(environment, layer)):
                self.results.false_alarms.setdefault(f"{environment} {selector(finding)}", when)

    def _note_unexplained(self, findings, when):
        for layer in LAYERS:
            alarms, further = unexplained(findings[layer], [change.target for change in self.changes])
            for finding in alarms:
                self.results.false_alarms.setdefault(f"prod {selector(finding)}", when)
            for finding in further:
                self.results.further_findings.setdefault(selector(finding), when)

    def _note_advice(self, findings, reasons):
        for finding in findings:
            advised = f"drift {finding['advice']} {selector(finding)}"
            self.results.advice[advised] = self.results.advice.get(advised) or reasons.get(finding["key"])

    def _readings(self, changes):
        with ThreadPoolExecutor(4) as pool:
            readings = pool.map(self.estate.probe, changes)
        return {change.name: reading for change, reading in zip(changes, readings, strict=True)}

    def _in_place(self, changes):
        readings = self._readings(changes)
        return [change for change in changes if readings[change.name] != self.untouched_readings[change.name]]

    def _seen(self, changes, findings):
        return [change for change in changes if self._findings_for(change, findings)]

    @staticmethod
    def _findings_for(change, findings):
        return [finding for finding in findings[change.target.layer] if points_at(finding, change.target)]


def _share(changes, passed):
    return Share(len(changes), {change.name: "" for change in changes if change not in passed})


def _search_flags(changes):
    return _type_flags({change.target.address for change in changes if change.target.kind == "created"})


def _type_flags(types):
    return ["-unmanaged", *(f"-unmanaged-type={name}" for name in sorted(types))] if types else []


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
