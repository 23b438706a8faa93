import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

# Each starts Python afresh, to send it signals.
pytestmark = pytest.mark.slow

CHAIN = """
resource "terraform_data" "first" {}
resource "time_sleep" "slow" {
  create_duration = "5m"
  depends_on      = [terraform_data.first]
}
resource "terraform_data" "last" { depends_on = [time_sleep.slow] }
"""


@contextmanager
def running(folder, line, until):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        ["trueup", *line.split()], cwd=folder.path, env=folder.env, text=True, **pipes
    ) as run:
        try:
            assert any(until in printed for printed in run.stdout)
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_drains_and_keeps_what_finished(number, folder):
    folder.write(CHAIN)
    with running(folder, "apply -auto-approve", until="time_sleep.slow: Creating") as run:
        run.send_signal(number)
        assert run.wait(60) == 1
        assert "Interrupt received" in run.stdout.read()
    assert "terraform_data.first" in folder.addresses() and "terraform_data.last" not in folder.addresses()
    assert not (folder.path / ".terraform.tfstate.lock.info").exists()


def interrupt_until_it_ends(run):
    """Signals in the same instant count as one, so this goes on as an impatient user would."""
    while run.poll() is None:
        run.send_signal(signal.SIGINT)
        time.sleep(0.1)


STUBBORN = """
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "trap '' TERM; echo begun; sleep 600" }
}
"""


def test_a_second_interrupt_exits_and_the_journal_has_the_rest(folder):
    folder.write(STUBBORN)
    with running(folder, "apply -auto-approve", until="(local-exec): begun") as run:
        interrupt_until_it_ends(run)
        assert run.returncode == 1 and "Two interrupts" in run.stdout.read()
    assert "terraform_data.first" in folder.addresses()


def test_signals_in_the_same_instant_are_one_interrupt(folder):
    folder.write(CHAIN)
    with running(folder, "apply -auto-approve", until="time_sleep.slow: Creating") as run:
        # While it is stopped, all arrive before it can act on the first.
        for number in signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCONT:
            run.send_signal(number)
        assert run.wait(60) == 1
        assert run.stdout.read().count("Interrupt received") == 1
    assert not (folder.path / ".terraform.tfstate.lock.info").exists()


def test_an_interrupt_at_the_prompt_cancels(folder):
    folder.write(CHAIN)
    with running(folder, "apply", until="Only 'yes'") as run:
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 1
        assert "Apply cancelled" in run.stdout.read()
    assert folder("state pull").out == ""


def test_an_interrupt_ends_the_wait_for_a_lock(folder):
    folder.write(CHAIN)
    with (
        running(folder, "apply", until="Only 'yes'"),
        running(folder, "plan -lock-timeout=5m", "lock") as waiter,
    ):
        waiter.send_signal(signal.SIGINT)
        assert waiter.wait(60) == 1
        assert "Traceback" not in waiter.stdout.read()


def test_an_apply_outlives_the_reader_of_its_output(folder):
    folder.write('resource "terraform_data" "a" { count = 3 }')
    reader, writer = os.pipe()
    os.close(reader)
    command = ["trueup", "apply", "-auto-approve"]
    done = subprocess.run(command, cwd=folder.path, env=folder.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")
    assert len(folder.addresses()) == 3
