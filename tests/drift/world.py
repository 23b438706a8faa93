"""A root on the sky provider: applied, changed by hand, and then surveyed and answered in this process."""

import asyncio
import json
from pathlib import Path

from trueup import Project
from trueup.base.workdir import Workdir
from trueup.config.loading.inputs import VariableFlag
from trueup.drift.adopt.answers import apply_amendment, plan_adopt, plan_ignore
from trueup.drift.detect.detect import detect
from trueup.drift.revert.revert import apply_revert, plan_revert
from trueup.drift.selectors import Selector, select
from trueup.engine.changes import Action, PlanOptions
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.session import open_session

REQUIRED = 'terraform {\n  required_providers {\n    sky = { source = "example.com/acme/sky" }\n  }\n}\n'
SETTINGS = 'provider "sky" {{\n  source = "example.com/acme/sky"\n  python = "{}:Sky"\n}}\n'
GONE = object()


class World:
    def __init__(self, path):
        self.path = Path(path)
        self.env = {"TF_CLI_CONFIG_FILE": "/dev/null"}
        self.flags = []
        self._names = set()

    def write(self, files):
        """Takes texts by name, or the text of main.tf."""
        for name, text in ({"main.tf": files} if isinstance(files, str) else files).items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
            self._names.add(name)
            if name.endswith((".tf", ".tf.json")):
                (file.parent / "versions.tf").write_text(REQUIRED)

    def files(self):
        found = self._names | {file.name for file in self.path.glob("*.tf")} - {"versions.tf"}
        return {name: (self.path / name).read_bytes().decode() for name in sorted(found)}

    def start(self, files):
        self.write(files)
        (self.path / "trueup.hcl").write_text(SETTINGS.format("tests.drift.sky"))
        Project(self.path, env=self.env).init()
        self.apply()

    def for_commands(self):
        """Put the provider where a trueup in another process finds it."""
        (self.path / "sky.py").write_text(Path(__file__).with_name("sky.py").read_text())
        (self.path / "trueup.hcl").write_text(SETTINGS.format("sky"))

    def var(self, text, kind="var"):
        self.flags.append(VariableFlag(kind, text))

    def live(self, name):
        return json.loads((self.path / ".sky" / f"{name}.json").read_text())

    def change(self, place, value=GONE):
        """By hand: `change("a.tags.Owner", "me")`, or with no value, take it away. `+` appends to a list."""
        name, *steps = place.split(".") if isinstance(place, str) else place
        file = self.path / ".sky" / f"{name}.json"
        if not steps:
            file.unlink()
            return
        holder = data = self.live(name)
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            key = int(step) if isinstance(holder, list) and step != "+" else step
            if following is not None:
                holder[key] = holder[key] or ([] if following == "+" else {})
                holder = holder[key]
            elif value is GONE:
                del holder[key]
            elif key == "+" and isinstance(holder, list):
                holder.append(value)
            else:
                holder[key] = value
        file.write_text(json.dumps(data))

    def calls(self):
        """Those made since this was last asked."""
        log = self.path / ".sky" / "calls.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return lines

    def run(self, work):
        async def in_session():
            with Root(Workdir(self.path, self.env, self.path), RunRequest(self.flags)) as root:
                async with open_session(root, "test") as session:
                    return await work(session)

        return asyncio.run(in_session())

    def apply(self):
        async def work(session):
            await session.apply(await session.plan(PlanOptions()))

        self.run(work)
        # With no history no object is new, so none that is gone is waited for.
        for file in self.path.glob(".trueup/**/history*"):
            file.unlink()

    def pending(self):
        """What an ordinary plan would do, by address."""
        plan = self.run(lambda session: session.plan(PlanOptions()))
        found = {str(c.address): c.action for c in plan.changes if c.action is not Action.NOOP}
        return found | {name: c.action for name, c in plan.outputs.items() if c.action is not Action.NOOP}

    def findings(self):
        """Each one's kind, by selector."""
        return {each.selector: each.kind.value for each in self.run(detect).findings}

    def adopt(self, *selectors, plan=plan_adopt, meanwhile=lambda: None):
        async def work(session):
            survey = await detect(session)
            amendment = await plan(session, survey, _selected(survey, selectors))
            meanwhile()
            if amendment.findings:
                apply_amendment(session, survey, amendment)
            return amendment

        return self.run(work)

    def ignore(self, *selectors):
        return self.adopt(*selectors, plan=plan_ignore)

    def revert(self, *selectors, **options):
        async def work(session):
            survey = await detect(session)
            revert = await plan_revert(session, survey, _selected(survey, selectors), **options)
            if revert.findings:
                await apply_revert(session, revert)
            return revert

        return self.run(work)


def _selected(survey, selectors):
    return select(survey.findings, list(map(Selector.parse, selectors)))


def reasons(answer):
    return {finding.selector: reason for finding, reason in answer.refusals}


def box(name, *lines):
    body = "".join(f"  {line}\n" for line in lines)
    return f'resource "sky_box" "{name}" {{\n  name = "{name}"\n{body}}}\n'
