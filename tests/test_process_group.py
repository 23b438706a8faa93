"""trueup on a terminal of its own, with programs that ask there and signals that go to its whole group."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import pytest

from tests.providers.test_plugins import eventually, is_running

pytestmark = pytest.mark.real_parts

# As ssh and sudo do, it turns the echo off, and reads a byte at a time.
ASK = "stty -echo </dev/tty; printf 'Code: ' >/dev/tty; read code </dev/tty; stty echo </dev/tty; "
ASK += "echo $code >>answers; echo {}"
EXTERNAL = 'data "external" "it" { program = ["sh", "-c", "%s"] }\n'
PLUGIN = EXTERNAL % ASK
PROVISIONER = 'resource "terraform_data" "it" {\n provisioner "local-exec" { command = "%s" }\n}\n'
SLEEP = """
resource "terraform_data" "first" {}
data "external" "slow" {
  program    = ["sh", "-c", "echo asleep >/dev/tty; exec sleep 100"]
  depends_on = [terraform_data.first]
}
"""


class Screen:
    def __init__(self, process, descriptor):
        self.process, self.descriptor = process, descriptor

    def until(self, wanted=None):
        text = ""
        with suppress(OSError):
            while wanted is None or wanted not in text:
                assert select.select([self.descriptor], [], [], 120)[0], text
                if not (byte := os.read(self.descriptor, 1)):
                    break
                text += byte.decode(errors="replace")
        assert wanted is None or wanted in text, text
        return text

    def answer(self, wanted, keys):
        self.until(wanted)
        os.write(self.descriptor, keys.encode())

    def wait_for_loan(self):
        self.until("Code: ")
        assert eventually(lambda: os.tcgetpgrp(self.descriptor) != self.process.pid)

    def hang_up(self):
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self.descriptor)


@contextmanager
def on_terminal(folder, *command):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        command,
        cwd=folder.path,
        env=folder.env | {"NO_COLOR": "1"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    ) as process:
        os.close(theirs)
        try:
            yield Screen(process, ours)
        finally:
            process.kill()
            os.close(ours)


def with_plugins(folder, text):
    folder.env["TF_CLI_CONFIG_FILE"] = os.environ["TF_CLI_CONFIG_FILE"]
    folder.write(text)
    folder("init")
    assert list(folder.path.glob(".terraform/providers/*/*/*/*/*/terraform-provider-*"))


@pytest.mark.parametrize("command", ["apply", "stack apply"])
def test_a_plugin_then_trueup_then_a_provisioner_ask_in_turn(command, folder):
    with_plugins(folder, PLUGIN + PROVISIONER % ASK.replace("Code", "%s").replace("' >", "' Pin >"))
    with on_terminal(folder, "trueup", *command.split()) as screen:
        screen.answer("Code: ", "123\n")
        screen.answer("Enter a value:", "yes\n")
        if command == "stack apply":
            screen.answer("Code: ", "123\n")
        screen.answer("Pin: ", "456\n")
        assert screen.process.wait(120) == 0, screen.until()
    assert set((folder.path / "answers").read_text().split()) == {"123", "456"}


def test_ctrl_c_reaches_trueup_while_a_plugin_has_the_terminal(folder):
    with_plugins(folder, PLUGIN)
    with on_terminal(folder, "trueup", "plan") as screen:
        screen.wait_for_loan()
        os.write(screen.descriptor, b"\x03")
        text = screen.until()
        assert screen.process.wait(120) == 1 and "Interrupt received" in text and "not respond" not in text


@pytest.mark.parametrize("command", ["apply", "stack apply"])
@pytest.mark.parametrize("how", ["ctrl-c", "sigterm"])
def test_a_plugin_answers_after_a_signal_to_the_whole_group(command, how, folder):
    with_plugins(folder, SLEEP)
    with on_terminal(folder, "trueup", *command.split(), "-auto-approve") as screen:
        screen.until("asleep\r")
        if how == "ctrl-c":
            os.write(screen.descriptor, b"\x03")
        else:
            os.killpg(screen.process.pid, signal.SIGTERM)
        text = screen.until()
        assert screen.process.wait(120) == 1 and "Interrupt received" in text
    assert "not respond" not in text and "was lost" not in text
    assert "terraform_data.first" in folder.addresses()


CHATTY = """
from trueup.providers import sdk

class Cloud(sdk.Provider):
    pass

@Cloud.register("cloud_vm")
class Vm(sdk.Resource[Cloud]):
    id: str = sdk.computed("Its ID.", stable=True)

    async def create(self):
        print("making", flush=True)
        await self.provider.stopping.wait()
        print("made", flush=True)
        self.id = "vm-1"

    def read(self):
        pass

    def delete(self):
        pass
"""


@pytest.mark.parametrize("command", ["apply", "stack apply"])
def test_a_terminal_that_closes_loses_no_reply(command, folder):
    folder.write(CHATTY, "cloud.py")
    folder.write('provider "cloud" {\n source = "hashicorp/cloud"\n python = "cloud:Cloud"\n}', "trueup.hcl")
    folder.write('resource "cloud_vm" "web" {}')
    folder("init")
    with on_terminal(folder, "trueup", *command.split(), "-auto-approve") as screen:
        screen.until("making")
        screen.hang_up()
        screen.process.wait(120)
    assert '"vm-1"' in (folder.path / "terraform.tfstate").read_text()


def test_under_nohup_a_hang_up_changes_nothing(folder):
    folder.write(PROVISIONER % "kill -HUP $PPID; sleep 0.2")
    command = ["nohup", sys.executable, "-m", "trueup", "apply", "-auto-approve"]
    done = subprocess.run(command, cwd=folder.path, env=folder.env, capture_output=True, text=True)
    assert done.returncode == 0 and "Interrupt" not in done.stdout


@pytest.mark.parametrize("command", ["apply", "stack apply"])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_provisioner_ends_with_a_killed_run(command, kill, folder):
    folder.write(PROVISIONER % "sleep 600 & echo $$ $! >pids; echo begun; wait")
    with on_terminal(folder, "trueup", *command.split(), "-auto-approve") as screen:
        screen.until("): begun")
        kill(screen.process.pid, signal.SIGKILL)
        assert eventually(lambda: not any(map(is_running, (folder.path / "pids").read_text().split())))


def test_what_a_finished_provisioner_left_in_the_background_goes_on(folder):
    folder.write(PROVISIONER % "sleep 600 >/dev/null 2>&1 & echo $! >pid")
    folder("apply -auto-approve")
    pid = (folder.path / "pid").read_text().strip()
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)


def test_a_tunnel_that_a_data_source_opens_outlasts_the_plan(folder):
    with_plugins(folder, EXTERNAL % "sleep 600 >/dev/null 2>&1 & echo $! >pid; echo {}")
    folder("plan -out=saved")
    pid = (folder.path / "pid").read_text().strip()
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)


def test_what_an_interrupted_data_source_started_ends_with_the_run(folder):
    with_plugins(folder, EXTERNAL % "sleep 600 >/dev/null 2>&1 & echo $! >pid; echo begun >/dev/tty; wait")
    with on_terminal(folder, "trueup", "plan") as screen:
        screen.until("begun")
        screen.process.terminate()
        screen.until("cancelled")
        assert eventually(lambda: not is_running((folder.path / "pid").read_text().strip()))
