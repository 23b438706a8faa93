import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_demo_ends_clean_whatever_the_machine_is_set_to(tmp_path):
    (tmp_path / "broken.tfrc").write_text("not a configuration {")
    (tmp_path / "temporary").mkdir()
    env = os.environ | {
        "TF_CLI_CONFIG_FILE": str(tmp_path / "broken.tfrc"),
        "TF_CLI_ARGS": "-no-such-flag",
        "TF_WORKSPACE": "prod",
        "TMPDIR": str(tmp_path / "temporary"),
    }
    before = sorted(REPOSITORY.glob("examples/demo/**/*"))
    done = subprocess.run([REPOSITORY / "examples/demo/run"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rest = done.stdout
    for step in (
        "3 added",
        "undoes changes",
        "Drift: 2 changed",
        "+  checkout = 16 #",
        "Login no",
        "No drift.",
    ):
        _, found, rest = rest.partition(step)
        assert found, step
    assert sorted(REPOSITORY.glob("examples/demo/**/*")) == before and not any(tmp_path.glob("temporary/*"))


@pytest.mark.slow
def test_the_picture_is_of_todays_output(tmp_path):
    subprocess.run([REPOSITORY / "scripts/draw-adopt", tmp_path / "adopt.svg"], check=True)
    drawn = (tmp_path / "adopt.svg").read_text()
    assert "+  checkout = 16" in "".join(ElementTree.fromstring(drawn).itertext())
    assert drawn == (REPOSITORY / "docs/adopt.svg").read_text(), "run scripts/draw-adopt"


@pytest.mark.real_parts
def test_the_scheduled_workflow_passes_actionlint():
    subprocess.run(["actionlint", REPOSITORY / "examples/workflows/drift.yml"], check=True)
