"""The manual's examples run and print what it shows, its commands and flags exist, and its links work.

The examples of a page run in the page's order, in one empty folder, with no plugin. Words after a fenced
block's language say what to do with it. Readers don't see them, so an example holds only what a person types.

- `file=NAME` writes the block to that file, counted from the top of the folder.
- `from=FOLDER` first copies in that folder of the repository.
- `run` runs the block. In `sh`, each line is a command. In `console`, each line that starts with `$ ` is one,
  and the lines below it are all that it must print. There `...` stands for any text, or alone for any lines.
- `exit=1,2` gives the exit codes of the block's last commands. All others must exit 0.

A `cd` or an `export` lasts for the rest of the page.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

from trueup.cli.table import COMMANDS, split_command

REPOSITORY = Path(__file__).parents[1]
PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/**/*.md"))]
EVERYWHERE = {"help", "no-color", "chdir", "version"}
# Each command has a shell of its own, which takes up the folder and the variables that the last one left.
CARRY_ON = """
source "$SHELL_STATE"
trap '{ export -p; printf "cd %q" "$PWD"; } >"$SHELL_STATE"' EXIT
"""


class Step(NamedTuple):
    command: str
    shown: str | None
    exit_code: int


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inlines(page):
    return [child for block in blocks(page) for child in block.children or ()]


def links(page):
    targets = (inline.attrs.get("href") or inline.attrs.get("src") for inline in inlines(page))
    return [target for target in targets if target and "://" not in target]


def has_example(page):
    return any("run" in block.info.split() for block in blocks(page))


def steps(language, text, last_exit_codes):
    if language == "python":
        typed = [(shlex.join([sys.executable, "-c", text]), None)]
    elif language == "console":
        before, *entries = re.split(r"^\$ ", text, flags=re.MULTILINE)
        assert not before, "a console block starts with a command"
        typed = [entry.split("\n", 1) for entry in entries]
    else:
        typed = [(line, None) for line in text.splitlines() if line]
    exit_codes = [0] * (len(typed) - len(last_exit_codes)) + last_exit_codes
    return [Step(command, shown, code) for (command, shown), code in zip(typed, exit_codes, strict=True)]


def matches(shown, printed):
    """Whether a page shows this output. Blank lines, and spaces at the end of a line, don't count."""
    pattern = ""
    for line in filter(None, map(str.rstrip, shown.splitlines())):
        pattern += (
            r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        )
    return bool(
        re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines() if line.strip()))
    )


class Reader:
    """Follows a page in a folder, and notes where the result is not what the page says."""

    def __init__(self, scratch):
        self.top = scratch / "work"
        self.top.mkdir()
        self.shell_state = scratch / "shell-state"
        self.shell_state.touch()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
        self.env |= {"TF_CLI_CONFIG_FILE": os.devnull, "SHELL_STATE": str(self.shell_state)}
        self.surprises = []

    def follow(self, page):
        for block in blocks(page):
            language, *words = block.info.split() or [""]
            tags = dict(word.partition("=")[::2] for word in words)
            assert tags.keys() <= {"file", "from", "run", "exit"}, block.info
            if "from" in tags:
                shutil.copytree(REPOSITORY / tags["from"], self.top, dirs_exist_ok=True)
            if "file" in tags:
                file = self.top / tags["file"]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(block.content)
            if "run" in tags:
                for step in steps(
                    language, block.content, [int(code) for code in tags.get("exit", "0").split(",")]
                ):
                    self.type(step, line=block.map[0] + 1)
        return self.surprises

    def type(self, step, line):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", CARRY_ON + step.command],
            cwd=self.top,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != step.exit_code or (
            step.shown is not None and not matches(step.shown, done.stdout)
        ):
            self.surprises.append(
                f"In the block at line {line}, exit {done.returncode}:\n$ {step.command}\n{done.stdout}"
            )


@pytest.mark.real_parts
@pytest.mark.parametrize("page", list(filter(has_example, PAGES)), ids=lambda page: page.stem)
def test_examples_run_as_shown(page, tmp_path):
    if surprises := Reader(tmp_path).follow(page):
        pytest.fail("\n".join(surprises), pytrace=False)


@pytest.mark.parametrize(
    ("example", "surprises"),
    [
        ("console run\n$ seq 4\n1\n...\n4", 0),
        ("console run\n$ seq 4\n1\n2", 1),
        ("console run\n$ echo one two\none ...", 0),
        ("console run\n$ seq 2\n1...2", 1),
        ("console run\n$ echo unshown", 1),
        ("sh run\nfalse\ntrue", 1),
        ("sh run exit=1,0\nfalse\ntrue", 0),
        ("sh run exit=2\ntrue", 1),
        ("sh run\nexport KEPT=yes\nprintenv KEPT", 0),
        ("sh run\nmkdir inner\ncd inner\ntest -d ../inner", 0),
    ],
)
def test_a_page_that_is_wrong_is_caught(example, surprises, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{example}\n```\n")
    assert len(Reader(tmp_path).follow(page)) == surprises


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_flags_exist(page):
    lines = [inline.content for inline in inlines(page) if inline.type == "code_inline"]
    for block in blocks(page):
        if block.type == "code_block" or block.info.startswith("sh"):
            lines += block.content.splitlines()
        elif block.info.startswith("console"):
            lines += re.findall(r"^\$ (.*)", block.content, re.MULTILINE)
    for line in lines:
        if typed := re.match(r"\s*trueup (?:-chdir=\S+ )?([a-z][^#|>;&]*)", line):
            name, rest = split_command(typed[1].split())
            assert name, line
            command = COMMANDS[name].load()
            known = EVERYWHERE | {flag.name for flag in (command.flags if command else ())}
            assert {word[1:].partition("=")[0] for word in rest if re.match(r"-\w", word)} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], link


def test_only_contributors_are_sent_to_the_source():
    for_contributors = {"CONTRIBUTING", "architecture", "design"}
    for_users = [
        page
        for page in PAGES
        if not for_contributors & set(page.relative_to(REPOSITORY).with_suffix("").parts)
    ]
    to_source = [link for page in for_users for link in links(page) if "src/trueup" in link]
    assert [link for link in to_source if "/schemas" not in link] == []
