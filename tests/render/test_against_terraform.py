"""What Terraform prints for a plan or a state, we print too. Each root is planned in two versions."""

import re
import shutil
from pathlib import Path

import pytest

from tests.render import nested_provider
from tests.render.peer import Terraform
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.inputs import Inputs
from trueup.config.loading.load import load_config
from trueup.render.json.plan import plan_json
from trueup.render.json.schema import schemas_json
from trueup.render.json.state import state_json
from trueup.render.plan import plan_text
from trueup.render.state import state_text
from trueup.render.style import PLAIN, Style
from trueup.render.values import outputs_json, outputs_text
from trueup.values.json import dumps, loads
from trueup.version import TERRAFORM_VERSION

pytestmark = pytest.mark.real_parts

ROOTS = Path(__file__).parent / "roots"
# Progress, and the explanations, which are in our own words.
PROSE = re.compile(
    r"^(?:\S+(?: & \S+)?: (?:Refreshing|Preparing|Read)[^\n]*"
    r"|(?:Terraform detected|These objects|Unless|This is a refresh|Saved the|To perform)(?:[^\n]+\n)+)",
    re.M,
)


def lines(text):
    return re.sub(r"(?s)╷.*|\n+─+\s*\Z", "", PROSE.sub("", text)).strip().split("\n")


def inked(text):
    """Each visible character with the codes in force for it, however they were spelt."""
    inks, found = frozenset(), []
    for code, character in re.findall(r"\x1b\[(\d+)m|(\S)", text):
        if character:
            found.append((character, inks))
        else:
            inks = frozenset() if code == "0" else inks | {code}
    return found


def entries(text):
    return text[text.index("will perform") : text.index(" to add, ")]


def configuration(folder):
    files = Files(Workdir(folder, {}, folder))
    return load_config(files, Inputs(), lambda call: call.source.removeprefix("./"), print)


def observe(terraform, *flags):
    coloured, data, plan = terraform.plan(*flags)
    return {
        "coloured": coloured,
        "text": re.sub(r"\x1b\[\d+m", "", coloured),
        "json": data,
        "plan": plan,
        "config": configuration(terraform.folder),
    }


@pytest.fixture(scope="module", params=sorted(root.name for root in ROOTS.iterdir()))
def story(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    shutil.copytree(ROOTS / request.param, folder, dirs_exist_ok=True)
    terraform = Terraform(folder, nested_provider.offer(folder) if request.param == "nested" else None)
    terraform("init")
    plans = {"create": observe(terraform)}
    terraform("apply", "saved")
    for name in ("watched", "unwatched"):
        (folder / name).unlink(missing_ok=True)
    for later in folder.glob("*.txt"):
        later.replace(later.with_suffix(".tf"))
    plans["change"] = observe(terraform, "-var=step=2")
    plans["destroy"] = observe(terraform, "-destroy")
    return terraform, plans


STAGES = pytest.mark.parametrize("stage", ["create", "change", "destroy"])


@STAGES
def test_printed_plan(story, stage):
    seen = story[1][stage]
    assert lines(plan_text(seen["plan"], PLAIN)) == lines(seen["text"])


@STAGES
def test_colours(story, stage):
    seen = story[1][stage]
    assert inked(entries(plan_text(seen["plan"], Style(color=True)))) == inked(entries(seen["coloured"]))


@STAGES
def test_json_plan(story, stage):
    seen = story[1][stage]
    ours, theirs = loads(dumps(plan_json(seen["plan"], seen["config"]))), dict(seen["json"])
    assert ours["terraform_version"] == TERRAFORM_VERSION
    theirs["terraform_version"] = TERRAFORM_VERSION
    for found in (ours, theirs):
        # The rebuilt plan has neither the refreshed state nor the outputs' exact types.
        found.pop("prior_state", None)
        for output in found["planned_values"].get("outputs", {}).values():
            output.pop("type", None)
        # Terraform forgets here, and only here, what the schema makes sensitive in a replacement.
        for resource in found["planned_values"]["root_module"].get("resources", ()):
            (resource["sensitive_values"] or {}).pop("sensitive_content", None)
    assert ours == theirs


def test_state(story):
    terraform = story[0]
    state = terraform.state()
    assert state_text(state, terraform.schemas, PLAIN) == terraform("show", "-no-color")
    theirs = loads(terraform("show", "-json")) | {"terraform_version": TERRAFORM_VERSION}
    assert loads(dumps(state_json(state, terraform.schemas))) == theirs
    assert loads(dumps(outputs_json(state.outputs))) == loads(terraform("output", "-json"))
    if state.outputs:
        assert outputs_text(state.outputs) == terraform("output", "-no-color")


def test_schemas(story):
    terraform = story[0]
    for name, ours in schemas_json(terraform.schemas)["provider_schemas"].items():
        assert ours == {
            section: terraform.schemas_json["provider_schemas"][name][section] for section in ours
        }
