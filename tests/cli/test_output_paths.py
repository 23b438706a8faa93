"""A device, a pipe or standard output in place of a file that a flag names."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

TWO = 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }\n'


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("plan -out=pipe", b"trueup"),
        ("graph -html=pipe", b"<!"),
        ("drift watch -once -metrics=pipe", b"# HELP"),
        ("destroy -auto-approve -backup=pipe", b"{"),
        ("state mv -state-out=pipe terraform_data.b terraform_data.b", b"{"),
        ("destroy -auto-approve -state-out=pipe", b"{"),
    ],
)
def test_a_pipe_is_written_through(line, start, folder):
    folder.write(TWO)
    folder("apply -auto-approve")
    os.mkfifo(pipe := folder.path / "pipe")
    with ThreadPoolExecutor() as pool:
        # With a writer of our own, the reader takes all that comes, however often the pipe is opened.
        received = pool.submit(pipe.read_bytes)
        with pipe.open("wb"):
            folder(line)
    assert pipe.is_fifo() and received.result().startswith(start)
    assert start != b"{" or json.loads(received.result())["version"] == 4


def test_the_state_may_go_to_standard_output(folder):
    folder.write(TWO)
    printed = folder("apply -auto-approve -lock=false -state-out=/dev/stdout").out
    assert printed.count('"lineage"') == 1 and '"name": "b"' in printed and "Plan: 2 to add" in printed
    assert not list(folder.path.rglob("*.tfstate*"))


def test_a_state_that_cannot_be_delivered_is_kept_and_not_overwritten(folder):
    folder.write(TWO)
    line, kept = "apply -auto-approve -state-out=/dev/fd/99", ".trueup/undelivered/terraform.tfstate"
    assert kept in "".join(folder(line, code=1).err.split())
    assert "Creating" not in folder(line, code=1).out
    assert len(folder.addresses(f"-state={kept}")) == 2


def test_the_state_may_come_from_a_pipe(folder):
    folder.write(TWO)
    folder("apply -auto-approve")
    os.mkfifo(pipe := folder.path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, (folder.path / "terraform.tfstate").read_bytes())
        assert "No changes" in folder("plan -state=pipe").out
