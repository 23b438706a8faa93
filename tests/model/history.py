"""The steps of one seed: what the user, CI and a colleague with a peer do, and what is checked after each."""

import json
import os
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

from tests.model import audit, backends
from tests.model.audit import Approval, Violation
from tests.model.cloud import RETRY_RULE, Cloud
from tests.model.configuration import ADDRESS, SOURCE, Configuration, label_of
from tests.model.process import Process
from tests.model.run import DRAINING, EXCUSED_SECONDS, KILL_AT_WRITE, Run, Trouble
from tests.state.servers.web import served, trusting

_BACKENDS = ["local", "http", "s3", "local", "http", "local", "http"]
_CALM = Trouble()
_EXPECTED_REFUSALS = {"Moved resource instances excluded by targeting", "Saved plan is stale"}


def backend_of(seed):
    """s3 has the smallest share, since it costs the most."""
    return _BACKENDS[seed % len(_BACKENDS)]


class History:
    """`aws` has the variables for a moto server, if the seed needs one."""

    def __init__(self, seed, launcher, aws):
        self.seed = seed
        self.cloud = Cloud()
        self.configuration = Configuration()
        self.tally = Counter()
        self._story = []
        self._launcher = launcher
        self._aws = aws
        self._random = random = Random(seed)
        self._as_plugin = random.random() < 0.2
        self._peer = random.choice(["tofu", "terraform"]) if random.random() < 0.35 else None
        self._can_lose_disk = backend_of(seed) != "local" or random.random() < 0.5
        self._revision = 0
        self._last_process = None
        self._last_plan = None
        self._ids_in_state = set()
        self._only_on_disk = {}
        """From ID to the reason why the runner's disk may be its only record, until trueup next writes."""
        self._only_in_state = set()
        """The IDs whose other records went with a disk, until trueup next writes."""

    def play(self):
        """Raises `Violation`, with the story so far as a note."""
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="model-")))
            self._runner = self._folder / "runner"
            self._certificates = trusting(self._folder)
            self.backend = self._open_backend(stack)
            try:
                self._set_up_runner()
                for number in range(1, self._random.randint(4, 5) + 1):
                    self._step(number)
                self._converge()
            except Exception as problem:
                problem.add_note(f"{self.story()}\n\nThe last command printed:\n{self._last_output()}")
                raise

    def note(self, text, counted_as=None, indent=6):
        self._story.append(" " * indent + text)
        if counted_as:
            self.tally[counted_as] += 1

    def story(self):
        provider = "a plugin" if self._as_plugin else "in trueup's process"
        title = f"Seed {self.seed}, on the {backend_of(self.seed)} backend, with the provider {provider}"
        return "\n".join([title, *self._story])

    def _step(self, number):
        random = self._random = Random(f"{self.seed} {number}")
        self.note(f"Step {number}", "steps", indent=0)
        if self._last_plan and audit.advice_in(self._last_plan) and random.random() < 0.35:
            self._follow_advice(thoroughly=random.random() < 0.4)
        else:
            self._edit(3 if number == 1 else random.choice([0, 1, 1, 2, 2, 3]))
            if self._peer and random.random() < 0.15:
                self._run_peer()
            else:
                self._change()
        self._audit()

    def _edit(self, times):
        for _ in range(times):
            kind, description = self.configuration.edit(self._random)
            self.note(description, f"edit: {kind}", indent=2)
        self._write_code()

    def _change(self):
        """An apply or a destroy, and what may follow a bad one before anybody looks at a plan."""
        random = self._random
        options = self._choose_options()
        words, approval = ["apply", "-auto-approve", *options], None
        if random.random() < 0.2:
            words, approval = ["apply", "saved.tfplan"], self._save_plan(options)
            if not approval:
                return
        run = self._apply(words, approval, self._choose_trouble())
        if run.was_troubled and self._peer and random.random() < (0.7 if run.interruption else 0.2):
            if not (options or approval) and random.random() < 0.4:
                self._edit(2)
            self._run_peer()
        if run.was_troubled and random.random() < 0.4 and (not approval or self._has_saved_plan()):
            self.note("CI tries again", "run: retry", indent=2)
            self._apply(words, approval, self._choose_trouble() if random.random() < 0.5 else _CALM)

    def _choose_options(self):
        random, addresses = self._random, sorted(self.configuration.instances().values())
        options = []
        if self.cloud.vms and random.random() < 0.1:
            options.append("-destroy")
        elif self.cloud.vms and random.random() < 0.05:
            options.append("-refresh-only")
        elif addresses and random.random() < 0.1:
            options.append(f"-replace={random.choice(addresses)}")
        elif addresses and random.random() < 0.15:
            options.append(f"-target={random.choice([*addresses, *self.configuration.blocks])}")
        self.tally.update(f"option: {option.partition('=')[0]}" for option in options)
        return options

    def _choose_trouble(self):
        random = self._random
        interruptions = [*DRAINING, "INT twice", "TERM twice", *["kill"] * 6]
        interruptions += ["disk lost", "disk lost later"] * 2 if self._can_lose_disk else []
        # What a peer does after a kill is the hardest part to get right.
        interruptions += ["kill"] * 12 if self._peer else []
        interruptions += ["plugin crash"] * 3 if self._as_plugin else []
        interruptions += [KILL_AT_WRITE] * 4 if self.backend.usual_writes else []
        return Trouble(
            seed=str(random.random()),
            failure_rate=random.choice([0, 0, 0.25, 0.5]),
            interruption=random.choice(interruptions) if random.random() < 0.55 else "",
            is_parallel=random.random() < 0.3,
            loses_backend_reply=random.random() < 0.15,
        )

    def _save_plan(self, options):
        plan = self._trueup("plan", "-json", "-out=saved.tfplan", *options, may_refuse=True)
        if plan.process.code:
            return None
        approval = Approval(plan.process, plan.ids_read)
        changes = json.loads(self._trueup("show", "-json", "saved.tfplan").process.text())
        approval.ids_to_delete = {
            change["change"]["before"]["id"]
            for change in changes.get("resource_changes", [])
            if "delete" in change["change"]["actions"]
        }
        return approval

    def _has_saved_plan(self):
        return (self._runner / "root" / "saved.tfplan").exists()

    def _apply(self, words, approval, trouble):
        parallelism = f"-parallelism={10 if trouble.is_parallel else 1}"
        words = [words[0], "-json", parallelism, *words[1:]]
        run = self._trueup(*words, trouble=trouble, approval=approval, may_refuse=True)
        if run.interruption in ("kill", KILL_AT_WRITE, "INT twice", "TERM twice", "disk lost"):
            for id in run.ids_made & set(self.cloud.vms):
                if time.monotonic() - self.cloud.vms[id].made_at < EXCUSED_SECONDS:
                    self._only_on_disk[id] = "made in a lost runner's last seconds"
        if run.interruption.startswith("disk lost"):
            self._lose_disk()
        return run

    def _lose_disk(self):
        if not self.backend.has_room_for_journal:
            for id in sorted((self._only_on_disk.keys() & self.cloud.vms) - self.backend.stored_ids()):
                self._excuse(id, self._only_on_disk[id])
            self._only_in_state = set(self.cloud.vms)
        shutil.rmtree(self._runner)
        self._set_up_runner()
        # Otherwise the next run would wait a minute for the heartbeat.
        self._free_lock()

    def _free_lock(self):
        if lock_id := self.backend.lock_id():
            self._trueup("force-unlock", "-force", lock_id)

    def _run_peer(self):
        """The peer answers for what it made or found in the state, and left out of the state. No more."""
        random = self._random
        self._free_lock()
        options = random.choice([["-refresh-only"], ["-refresh-only"], [], [], [], ["-destroy"]])
        trouble = Trouble(str(random.random()), failure_rate=random.choice([0, 0, 0.3]))
        before, versions = self.backend.stored_ids(), self.backend.versions_stored
        words = [self._peer, "apply", "-json", "-auto-approve", "-parallelism=1", *options]
        run = self._run(words, trouble)
        assert run.process.messages("change_summary") or run.was_troubled, "The peer could not plan."
        if self.backend.versions_stored != versions:
            # Its write also drops whatever else trueup had put in the state.
            before |= self._only_in_state
            self._only_on_disk = dict.fromkeys(self.cloud.vms, "dropped by the peer, and the disk was lost")
        for id in sorted(((before | run.ids_made) & set(self.cloud.vms)) - self.backend.stored_ids()):
            self._excuse(id, "lost by the peer")

    def _excuse(self, id, reason):
        self.cloud.vms[id].excuse = reason
        self.note(f"{id} is excused: {reason}", f"excused: {reason}")

    def _audit(self):
        plan = self._trueup("plan", "-json", may_refuse=True)
        self._last_plan, self._ids_in_state = plan.process, plan.ids_read
        if plan.process.code:
            self._ids_in_state |= self.backend.stored_ids()
        for id in plan.ids_read & set(self.cloud.vms):
            self.cloud.vms[id].excuse = ""
        advice = audit.advice_in(plan.process)
        self.tally["plans that name objects"] += bool(advice)
        audit.check_all_accounted_for(self.cloud, self._ids_in_state, advice)

    def _follow_advice(self, thoroughly):
        """The user recovers what trueup holds, and looks in the cloud for the rest, or for one of them."""
        if '"trueup state recover"' in audit.advice_in(self._last_plan):
            self._trueup("state", "recover", "-auto-approve")
            self._audit()
        # An address that the state still has takes no import, even if its object is gone.
        taken = {self.cloud.labels[id] for id in self._ids_in_state}
        vacant = {
            label_of(message["change"]["resource"]["addr"]): message["change"]["resource"]["addr"]
            for message in self._last_plan.messages("planned_change")
            if message["change"]["action"] == "create"
        }
        strays = [vm for vm in self.cloud.vms.values() if vm.id not in self._ids_in_state and not vm.excuse]
        self._random.shuffle(strays)
        handled, left = (strays, []) if thoroughly else (strays[:1], strays[1:])
        imports = {}
        for vm in handled:
            if vm.label in vacant.keys() - taken:
                imports[vacant.pop(vm.label)] = vm.id
            else:
                self._delete_by_hand(vm)
        self._import(imports, with_blocks=thoroughly and self._random.random() < 0.5)
        named = {match[0] for match in ADDRESS.finditer(audit.advice_in(self._last_plan))}
        # An import ends its own warning, and an object that is still there must keep its own.
        kept = {vm.label for vm in left} | set(map(label_of, imports))
        dismissible = sorted(address for address in named if label_of(address) not in kept)
        if dismissible and not thoroughly:
            self._trueup("state", "recover", "-discard", "-auto-approve", self._random.choice(dismissible))
        elif named and thoroughly:
            self._trueup("state", "recover", "-discard", "-auto-approve")

    def _import(self, imports, with_blocks):
        if imports and with_blocks:
            blocks = self._runner / "root" / "imports.tf"
            blocks.write_text(
                "".join(f'import {{\nto = {to}\nid = "{id}"\n}}\n' for to, id in imports.items())
            )
            self.note(f"import blocks for {', '.join(imports.values())}", "edit: import", indent=2)
            refused = self._trueup("apply", "-json", "-auto-approve", may_refuse=True).process.code
            blocks.unlink()
            if refused:
                self._import(imports, with_blocks=False)
        else:
            for address, id in imports.items():
                self._trueup("import", address, id)

    def _delete_by_hand(self, vm):
        self.note(f"the user deletes {vm.id}", "object: deleted by hand", indent=2)
        del self.cloud.vms[vm.id]

    def _converge(self):
        self._random = Random(f"{self.seed} end")
        self.note("Converging", "steps", indent=0)
        if audit.advice_in(self._last_plan):
            self._follow_advice(thoroughly=True)
        for vm in list(self.cloud.vms.values()):
            if vm.excuse and vm.id not in self._ids_in_state:
                self._delete_by_hand(vm)
        self._trueup("apply", "-json", "-auto-approve")
        audit.check_converged(self.cloud, self.configuration, self.backend.stored_ids())
        plan = self._trueup("plan", "-json", "-detailed-exitcode")
        if advice := audit.advice_in(plan.process):
            raise Violation("not converged", f"the plan still says: {advice}")

    def _trueup(self, *words, trouble=_CALM, approval=None, may_refuse=False):
        """Run a command. It must succeed, unless it was troubled, or refuses for a reason that it should."""
        before = self.backend.versions_stored
        run = self._run(["trueup", *words], trouble, approval)
        if self.backend.versions_stored != before:
            self._only_on_disk, self._only_in_state = {}, set()
        process = run.process
        if "Traceback" in process.text() or "failed unexpectedly" in process.text():
            raise Violation("crashed", " ".join(words))
        if process.code and not run.was_troubled:
            errors = [problem for problem in process.diagnostics() if problem["severity"] == "error"]
            is_expected = [
                problem["summary"] in _EXPECTED_REFUSALS or audit.names_objects(problem) for problem in errors
            ]
            if not (may_refuse and errors and all(is_expected)):
                raise Violation(
                    "failed for no reason", f"{words[0]}: {[error['summary'] for error in errors]}"
                )
            self.note(f"refused: {errors[0]['summary']}", f"refusal: {errors[0]['summary']}")
        return run

    def _run(self, words, trouble, approval=None):
        is_peer = words[0] != "trueup"
        name = [word for word in words[:4] if word.isalpha() or word in ("force-unlock", "-discard")]
        self.note(" ".join(word for word in words if word != "-json"), f"run: {' '.join(name)}", indent=2)
        scratch = Path(tempfile.mkdtemp(dir=self._folder))
        env = self._aws | {
            # Loading the system's certificates would be half the cost of a command.
            **self._certificates,
            "SSL_CERT_DIR": str(scratch),
            "PATH": os.environ["PATH"],
            "HOME": str(self._runner),
            "TMPDIR": str(self._runner),
            "CHECKPOINT_DISABLE": "1",
            "TF_INPUT": "0",
        }
        as_plugin = is_peer or self._as_plugin
        with Process(self._launcher, words, self._runner / "root", env, scratch, as_plugin) as process:
            self._last_process = process
            run = Run(process, self, trouble, is_peer, approval)
            run.serve()
        return run

    def _open_backend(self, stack):
        match backend_of(self.seed):
            case "http":
                return stack.enter_context(served(backends.Http(), poll_seconds=0.2))
            case "s3":
                return stack.enter_context(
                    served(backends.S3(self._aws["AWS_ENDPOINT_URL"]), poll_seconds=0.2)
                )
            case _ if self._can_lose_disk:
                path = self._folder / "volume" / "terraform.tfstate"
                return backends.Local(path, f'backend "local" {{ path = "{path}" }}')
        return backends.Local(self._runner / "root" / "terraform.tfstate")

    def _set_up_runner(self):
        (self._runner / "root").mkdir(parents=True)
        settings = f'provider "cloud" {{\n  source = "{SOURCE}"\n  python = "scripted_provider:Cloud"\n}}\n'
        (self._runner / "root" / "trueup.hcl").write_text(settings + RETRY_RULE)
        self._write_code()
        self._trueup("init")

    def _write_code(self):
        self._revision += 1
        text = self.configuration.text(self.backend.block, self._revision)
        (self._runner / "root" / "main.tf").write_text(text)

    def _last_output(self):
        if not self._last_process:
            return ""
        problems = [
            f"{problem['summary']}\n{problem['detail']}" for problem in self._last_process.diagnostics()
        ]
        plain = [line for line in self._last_process.text().splitlines() if not line.startswith('{"@')]
        return "\n".join(problems + plain)
