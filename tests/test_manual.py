"""The manual's examples run, its commands and flags exist, and its links lead somewhere.

A fenced block tagged `file=NAME` is written to that file, and one tagged `run` is run, in the page's order
and in one empty folder, with no plugin.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from trueup.cli.table import COMMANDS, split_command

pytestmark = pytest.mark.real_parts

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
EVERYWHERE = {"help", "no-color", "chdir", "version"}


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inlines(page):
    return [child for block in blocks(page) for child in block.children or ()]


def has_example(page):
    return any("run" in block.info.split() for block in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_example, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    env["TF_CLI_CONFIG_FILE"] = os.devnull
    for block in blocks(page):
        language, *tags = block.info.split() or [""]
        for tag in tags:
            if tag == "run":
                command = [*RUNNERS[language], block.content]
                done = subprocess.run(
                    command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
                )
                assert done.returncode == 0, f"line {block.map[0] + 1}\n{done.stdout}{done.stderr}"
            else:
                assert tag.startswith("file=")
                file = tmp_path / tag.removeprefix("file=")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(block.content)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_flags_exist(page):
    shown = [each for each in blocks(page) if each.type == "code_block" or each.info.startswith("sh")]
    shown += [each for each in inlines(page) if each.type == "code_inline"]
    for line in (line for each in shown for line in each.content.splitlines()):
        if found := re.match(r"\s*trueup (?:-chdir=\S+ )?([a-z][^#|>;&]*)", line):
            name, rest = split_command(found[1].split())
            assert name, line
            command = COMMANDS[name].load()
            known = EVERYWHERE | {flag.name for flag in (command.flags if command else ())}
            assert {word[1:].partition("=")[0] for word in rest if re.match(r"-\w", word)} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for each in inlines(page):
        link = each.attrs.get("href") or each.attrs.get("src")
        if link and "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], link
