"""The worked example, on moto: trueup applies it and adopts a change, then OpenTofu takes over."""

import shutil

import boto3
import pytest

from tests.providers.driver import REPOSITORY
from tests.providers.test_serving import mirror_serving, run
from trueup.base.addresses import ProviderSource

SOURCE = ProviderSource("example.com", "demo", "parameters")
NAME = "/demo/greeting"


def test_trueup_and_opentofu_share_the_example(workdir, moto):
    root = workdir.root / "example"
    shutil.copytree(REPOSITORY / "examples/provider", root)
    assert len((root / "parameters.py").read_text().splitlines()) < 80
    env = {**workdir.env, **moto}
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    ssm = boto3.client("ssm", moto["AWS_REGION"], endpoint_url=moto["AWS_ENDPOINT_URL"], **keys)

    run(root, env, "trueup", "init")
    run(root, env, "trueup", "apply", "-auto-approve")
    ssm.put_parameter(Name=NAME, Value="by hand", Type="String", Overwrite=True)
    assert '"by hand" -> "hello"' in run(root, env, "trueup", "apply", "-auto-approve", "-no-color")
    assert ssm.get_parameter(Name=NAME)["Parameter"]["Value"] == "hello"

    ssm.put_parameter(Name=NAME, Value="fixed in the night", Type="String", Overwrite=True)
    run(root, env, "trueup", "drift", "adopt", "-auto-approve")
    assert 'value       = "fixed in the night"' in (root / "main.tf").read_text()

    served = env | mirror_serving(root, SOURCE, root / "terraform-provider-parameters")
    run(root, served, "tofu", "init")
    run(root, served, "tofu", "plan", "-detailed-exitcode")

    run(root, env, "trueup", "destroy", "-auto-approve")
    assert ssm.describe_parameters()["Parameters"] == []


@pytest.mark.slow
def test_the_manuals_provider_works_as_an_entry_point(workdir):
    root, site = workdir.root, workdir.root / "site"
    manual = (REPOSITORY / "docs/providers.md").read_text()
    (site / "notes-1.0.dist-info").mkdir(parents=True)
    (site / "notes.py").write_text(manual.split("```python\n")[1].split("```")[0])
    (site / "notes-1.0.dist-info/METADATA").write_text("Name: notes\nVersion: 1.0\n")
    (site / "notes-1.0.dist-info/entry_points.txt").write_text(
        "[trueup.providers]\nexample.com/acme/notes = notes:Notes\n"
    )
    (root / "main.tf").write_text(
        'terraform {\n  required_providers {\n    notes = { source = "example.com/acme/notes" }\n  }\n}\n'
        'resource "notes_note" "a" {\n  name = "a"\n  text = "hello"\n}\n'
    )
    env = {**workdir.env, "PYTHONPATH": str(site)}
    run(root, env, "trueup", "init")
    run(root, env, "trueup", "apply", "-auto-approve")
    run(root, env, "trueup", "plan", "-detailed-exitcode")
    assert (root / "notes/a").read_text() == "hello"
