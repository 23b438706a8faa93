"""Real applies, killed at seeded moments."""

import random
import re
import subprocess
import sys

import boto3
import pytest

FILES = """
resource "local_file" "part" {
  count    = 100
  filename = "out/${count.index}"
  content  = count.index
}
resource "time_sleep" "never_done" {
  create_duration = "1h"
}
"""
S3 = """
terraform {
  backend "s3" {
    bucket         = "states"
    key            = "crash"
    use_lockfile   = true
    use_path_style = true
  }
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "seed"), [("local", 1), ("local", 2), pytest.param("s3", 3, marks=pytest.mark.real_parts)]
)
def test_no_file_is_forgotten_and_the_next_run_carries_on(request, workdir, warm_trueup, backend, seed):
    root, env = workdir.root, dict(workdir.env)
    if backend == "s3":
        env |= request.getfixturevalue("moto")
        session = boto3.Session("test", "test", region_name="us-east-1")
        session.client("s3", endpoint_url=env["AWS_ENDPOINT_URL"]).create_bucket(Bucket="states")
    (root / "main.tf").write_text(FILES + (S3 if backend == "s3" else ""))

    def trueup(*words):
        done = warm_trueup([*words, "-no-color"], root, env)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    trueup("init")
    command = [sys.executable, "-m", "trueup", "apply", "-auto-approve"]
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as apply:
        completions = (line.partition(":")[0] for line in apply.stdout if "Creation complete" in line)
        try:
            reported = {next(completions) for _ in range(random.Random(seed).randint(5, 85))}
        finally:
            apply.kill()

    named = set(re.findall(r"to = (\S+)", trueup("plan")))
    known = set(trueup("state", "list").split())
    assert reported <= known
    assert {f"local_file.part[{file.name}]" for file in (root / "out").iterdir()} <= known | named
    assert len(named) <= 10
