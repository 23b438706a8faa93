import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.drift.boxes import BOXES, applied

pytestmark = pytest.mark.slow

PROMPT = "Enter a value:"


class Screen:
    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor

    def read(self):
        """Up to the next prompt, or to the end."""
        text = b""
        while PROMPT.encode() not in text:
            assert select.select([self._descriptor], [], [], 300)[0], text
            try:
                chunk = os.read(self._descriptor, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                break
            text += chunk
        return text.decode()

    def answer(self, expected, keys):
        text = self.read()
        assert expected in text and PROMPT in text, text
        self.type(keys)
        return text

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def end(self, code):
        text = self.read()
        assert PROMPT not in text and self.process.wait() == code, text
        return text


@contextmanager
def reviewing(folder):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        ["trueup", "drift", "review"], cwd=folder.path, env=folder.env, **streams
    ) as process:
        os.close(theirs)
        try:
            yield Screen(process, ours)
        finally:
            process.kill()
            os.close(ours)


def test_each_finding_gets_its_own_answer(folder):
    world = applied(folder)
    for place, value in {"a.secret": "quince", "a.size": 5, "a.tags.Owner": "me", "b.size": 7}.items():
        world.change(place, value)
    with reviewing(folder) as screen:
        first = screen.answer("sky_box.a.secret", "a\n")
        assert "1 of 4" in first and "[a]dopt" not in first and "quince" not in first
        # The state is not locked while a person thinks.
        folder("plan")
        screen.answer("none of the choices", "\n")
        screen.answer("sky_box.a.size", "r\n")
        screen.answer("3 of 4", "back\n")
        screen.answer("sky_box.a.size", "A\n")
        screen.answer('tags["Owner"]', "i\n")
        screen.answer("sky_box.b.size", "r\n")
        screen.answer("Do you want to revert", "yes\n")
        screen.answer("+  size   = 5", "yes\n")
        screen.answer("ignore_changes", "yes\n")
        assert "1 of 4 left" in screen.end(2)
    assert world.live("b")["size"] == 2
    assert [each["key"] for each in folder.json("drift -json", code=2)["findings"]] == ["sky_box.a.secret"]


def test_every_way_out_changes_nothing(folder):
    world = applied(folder)
    world.change("a.size", 5)
    world.change("b.size", 7)
    for keys in "q\n", "\x04", None:
        with reviewing(folder) as screen:
            screen.answer("1 of 2", "r\n")
            screen.answer("2 of 2", keys or "")
            if keys is None:
                screen.process.send_signal(signal.SIGINT)
            assert "Nothing was changed" in screen.end(1)
    with reviewing(folder) as screen:
        screen.answer("1 of 2", "a\n")
        screen.answer("2 of 2", "done\n")
        screen.answer("Do you want to adopt", "no\n")
        screen.end(1)
    assert world.files()["main.tf"] == BOXES and world.live("a")["size"] == 5


def test_the_answers_go_to_the_code_and_the_workspace_that_were_reviewed(folder):
    world = applied(folder)
    world.change("b.size", 7)
    with reviewing(folder) as screen:
        screen.read()
        folder("workspace new other")
        folder.write(BOXES.replace("size = 2", "size = 3"))
        screen.type("r\n")
        screen.answer("Workspace: default", "yes\n")
        screen.end(0)
    assert world.live("b")["size"] == 2


def test_it_needs_a_terminal(folder):
    assert "No terminal" in folder("drift review", code=1, stdin="r\n").err
