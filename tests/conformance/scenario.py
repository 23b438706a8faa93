"""Reads a case's script and plays it in a folder. README.md describes the format."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.conformance.facts import (
    differences,
    error_place,
    exact_json,
    plan_facts,
    printed_plan,
    state_facts,
)
from tests.support.warm import SECONDS_ALLOWED

CASES = Path(__file__).parent
_WRITES_STATE = re.compile(r"(apply|destroy|import|refresh|(un)?taint|state (mv|rm|push|replace-provider))\b")
_TAKES_NO_COLOR = re.compile(
    r"(apply|destroy|import|refresh|(un)?taint|plan|init|validate|test|show|output)\b"
)
_PRINTS_DATA = re.compile(r"(output|console|fmt|state list|workspace (list|show))\b")


def program(name):
    """A tool that runs an installed program."""

    def run(words, cwd, env, stdin=b""):
        return subprocess.run(
            [name, *words], cwd=cwd, env=env, input=stdin, capture_output=True, timeout=SECONDS_ALLOWED
        )

    return run


class Scenario:
    def __init__(self, path):
        self.name = path.stem
        script, *files = re.split(r"^-- (\S+) --\n", path.read_text(encoding="utf-8"), flags=re.M)
        self.script = script
        self.files = dict(zip(files[::2], files[1::2], strict=True))
        recording = path.with_suffix(".json")
        self.recordings = json.loads(recording.read_text(encoding="utf-8")) if recording.exists() else {}

    @property
    def allows_turns(self):
        return "both" in self.recordings and not re.search("# one-tool|-out=", self.script)

    @property
    def servers(self):
        """The names in the script's `# needs:` lines. Each is also the name of a fixture."""
        return re.findall(r"^# needs: (\w+)$", self.script, flags=re.M)

    @property
    def providers(self):
        text = "\n".join([self.script, *self.files.values()])
        return set(re.findall(r'(?:resource|data|ephemeral) "([a-z]+)[_"]', text))

    def promised(self):
        """The steps that a case with no recording expects."""
        steps = []
        for line in self.script.splitlines():
            if line.startswith("="):
                steps[-1]["exit"] = int(line[1:])
            elif line.startswith(("$", "!")):
                steps.append({"step": line, "exit": 0})
            elif line.startswith(("~", "^")):
                steps.append({"step": line, "printed" if line[0] == "~" else "absent": True})
        return steps

    def check(self, tools, folder, env, ignore=()):
        """Fail at the first step after which no peer's recording agrees."""
        candidates = list(self.recordings.values()) or [self.promised()]
        for index, (got, printed) in enumerate(self.play(tools, folder, env, bool(self.recordings))):
            faults = [departures(steps[index], got, ignore) for steps in candidates]
            assert not all(faults), "\n".join([got["step"], *faults[0][:12], printed[-3000:]])
            candidates = [steps for steps, fault in zip(candidates, faults, strict=True) if not fault]

    def play(self, tools, folder, env, observe):
        """Yield each step's facts and what it printed. The tools take turns, but all of them run `init`."""
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        fixed = {"TF_CLI_ARGS": "", "TF_INPUT": "0", "NO_COLOR": "1", "TZ": "UTC", "CHECKPOINT_DISABLE": "1"}
        env = {**os.environ, **fixed, "TOOL": "trueup", "ESTATE": str(CASES / "estate"), **env}
        printed, turn = "", 0
        for line in self.script.splitlines():
            kind, text, step = line[:1], line[2:], {"step": line}
            if kind == "$":
                is_init = "init" in text.split()
                for tool in tools if is_init else [tools[turn % len(tools)]]:
                    facts, printed = _run_step(tool, shlex.split(text), folder, env, observe)
                turn += is_init or "plan" not in text.split()  # the tool that applies next plans first
                yield step | facts, printed
            elif kind == "!":
                code, out, err = _call(program("bash"), ["-c", text], folder, env)
                yield step | {"exit": code} | ({"stdout": out.splitlines()} if observe else {}), out + err
            elif kind == "~":
                yield step | {"printed": text in printed}, printed
            elif kind == "^":
                yield step | {"absent": text not in printed}, printed


def departures(want, got, ignore):
    left_out = {*ignore, *({"error_at"} - want.keys())}
    want, got = ({key: facts[key] for key in facts.keys() - left_out} for facts in (want, got))
    return list(differences(want, got))


def _call(tool, words, folder, env, stdin=b""):
    done = tool(words, folder, env, stdin)
    out, err = (
        data.decode(errors="replace")
        .replace(str(folder), "$WORK")
        .replace("registry.opentofu.org", "registry.terraform.io")
        for data in (done.stdout, done.stderr)
    )
    assert "Traceback (most recent call last)" not in err and "failed unexpectedly" not in out + err, (
        out + err
    )
    return done.returncode, out, err


def _run_step(tool, words, folder, env, observe):
    while re.match(r"[A-Z]\w*=", words[0]):
        env = env | dict([words.pop(0).split("=", 1)])
    stdin = b""
    if words[-2:-1] == ["<"]:
        words, stdin = words[:-2], (folder / words[-1]).read_bytes()
    chdir = [words.pop(0)] if words[0].startswith("-chdir=") else []
    command = " ".join(words)
    if observe and words[0] == "plan" and " -out=" not in command:
        words.append("-out=.conformance.plan")
    if _TAKES_NO_COLOR.match(command):
        words.insert(1, "-no-color")

    def ask(*query):
        code, out, err = _call(tool, [*chdir, *query], folder, env)
        assert code == 0 or not out, err
        return exact_json(out or "{}")

    code, out, err = _call(tool, [*chdir, *words], folder, env, stdin)
    facts = {"exit": code}
    if code == 1 and (place := error_place(err)):
        facts["error_at"] = place
    if not observe:
        return facts, out + err
    if words[0] == "plan" and code in (0, 2):
        saved = next(word for word in words if word.startswith("-out=")).removeprefix("-out=")
        facts |= {"plan": plan_facts(ask("show", "-json", saved)), "text": printed_plan(out)}
    elif _WRITES_STATE.match(command):
        facts["state"] = state_facts(ask("state", "pull"))
    elif _PRINTS_DATA.match(command) and code in (0, 3):
        facts["stdout"] = exact_json(out) if "-json" in words else out.rstrip().splitlines()
    return facts, out + err
