"""One run of conftest on a policy: the files and flags that it is given, and what its report means.

conftest reads a private copy of the policy. So a byte order mark, CRLF, a link, or a comma or colon in a
folder's name changes nothing, and neither does a `conftest.toml` or a `CONFTEST_` variable.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from trueup.base.diagnostics import Diagnostic, Severity, disk_errors, error, warning
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.guards.rules import Bundle

REGO_VERSIONS = ("v1", "v0")
"""In the order to try them. No file that loads as both means two different things."""

_SUFFIXES = (".rego", ".json", ".yaml", ".yml")
_RULE_NAME = re.compile(r"\b(deny|violation|warn)((?:_[a-zA-Z0-9]+)*)\b")
_DATA_KEY = re.compile(r"(?<![\w.])data\b(?:\.(\w+))?")

# conftest passes over a rule whose value is not a set of messages, as that of `deny if ...` is not.
_SHAPES_PACKAGE = "trueup_shapes"
_SHAPES = f"""package {_SHAPES_PACKAGE}
import rego.v1
is_many(value) if type_name(value) in {{"set", "array"}}
overlooked(value) if {{ not is_many(value); not value in {{false, null, 0, "", {{}}}} }}
overlooked(value) if {{ is_many(value); "" in value }}
overlooked(value) if {{ is_many(value); some item in value; not type_name(item) in {{"string", "object"}} }}
excepted(exceptions, suffix) if {{ some list in exceptions; some names in list; suffix in names }}
"""
_SHAPE_RULE = """{kind} contains sprintf("%s holds, with the value %v.", [{label}, value]) if {{
  value := {package}.{rule}
  overlooked(value)
  not excepted([each | each := {package}.exception], "{suffix}")
}}
"""


class _PolicyFile(NamedTuple):
    place: Path
    """Within the path that the settings name. A data file's folders are the keys that it lies under."""
    text: str


class _Message(msgspec.Struct):
    msg: str


class _Result(msgspec.Struct):
    """What conftest found in one package."""

    namespace: str
    successes: int = 0
    failures: list[_Message] = []
    warnings: list[_Message] = []
    exceptions: list[_Message] = []


class ConftestRun:
    """Copies a policy into `scratch`, an empty folder. It raises if conftest or the policy is missing."""

    def __init__(self, bundle: Bundle, workdir: Workdir, scratch: Path) -> None:
        self.env = {name: text for name, text in workdir.env.items() if not name.startswith("CONFTEST_")}
        self._program = _find_conftest(workdir)
        self._namespaces = bundle.namespaces
        self._scratch = scratch
        self._originals: dict[Path, str] = {}
        """For the folder of each path's copy, that of the original, as the user would name it."""
        files: dict[Path, tuple[Path, _PolicyFile]] = {}
        for number, path in enumerate(bundle.paths):
            copy = scratch / f"policy-{number}"
            self._originals[copy] = os.path.relpath(path if path.is_dir() else path.parent, workdir.root)
            files |= {real: (copy, file) for real, file in _policy_files(workdir, path)}
        code = "\n".join(file.text for _, file in files.values() if file.place.suffix == ".rego")
        keys = set(_DATA_KEY.findall(code))
        texts = {copy / file.place: file.text for copy, file in files.values() if _is_read(file, keys)}
        texts[scratch / "shapes.rego"] = _SHAPES + "".join(self._shape_rules(code))
        texts[scratch / "empty.toml"] = ""
        with disk_errors("Failed to copy the policy"):
            for folder in {*self._originals, *(path.parent for path in texts)}:
                folder.mkdir(parents=True, exist_ok=True)
            for path, text in texts.items():
                path.write_bytes(text.encode())

    def command(self, rego_version: str) -> list[str]:
        """The command that judges the plan's JSON on its standard input."""
        return [
            self._program,
            "test",
            f"--config-file={self._scratch / 'empty.toml'}",
            f"--rego-version={rego_version}",
            f"--policy={self._scratch / 'shapes.rego'}",
            *(f"--{flag}={folder}" for folder in self._originals for flag in ("policy", "data")),
            *(f"--namespace={name}" for name in (*self._namespaces, _SHAPES_PACKAGE)),
            "--parser=json",
            "--output=json",
            "-",
        ]

    def verdict(self, report: bytes, exit_code: int) -> list[Diagnostic] | None:
        """An error for each denial and a warning for each warning, or None if conftest gave no verdict."""
        try:
            results = msgspec.json.decode(report, type=list[_Result])
        except msgspec.DecodeError:
            return None
        denials = [message.msg for result in results for message in result.failures]
        warnings = [message.msg for result in results for message in result.warnings]
        if exit_code and not denials:
            return None
        checked = {
            result.namespace
            for result in results
            if result.successes or result.failures or result.warnings or result.exceptions
        }
        for name in self._namespaces:
            if name not in checked:
                raise error(
                    "The policy checks nothing",
                    f'Package "{name}" has no deny, violation or warn rule. '
                    'To run other packages, list them in "namespaces".',
                )
        return [
            *(Diagnostic(Severity.ERROR, "Denied by policy", text) for text in sorted(denials)),
            *(warning("Policy warning", text) for text in sorted(warnings)),
        ]

    def with_real_names(self, complaint: str) -> str:
        """What conftest said, naming the policy's own files in place of their copies."""
        for copy, original in self._originals.items():
            complaint = complaint.replace(f"{copy}/", "" if original == "." else f"{original}/")
        return complaint

    def _shape_rules(self, code: str) -> Iterator[str]:
        for namespace in self._namespaces:
            package = "data" + "".join(f"[{json.dumps(name)}]" for name in namespace.split("."))
            for prefix, suffix in sorted(set(_RULE_NAME.findall(code))):
                yield _SHAPE_RULE.format(
                    kind="warn" if prefix == "warn" else "deny",
                    label=json.dumps(f"data.{namespace}.{prefix}{suffix}"),
                    package=package,
                    rule=prefix + suffix,
                    suffix=suffix[1:],
                )


def _find_conftest(workdir: Workdir) -> str:
    if program := shutil.which("conftest", path=workdir.env.get("PATH", os.defpath)):
        return os.path.abspath(program)
    raise error(
        "conftest is not installed",
        "trueup.hcl names a Rego policy, which needs conftest on the PATH. Install it with one of:\n"
        "  conda install -c conda-forge conftest\n"
        "  brew install conftest",
    )


def _policy_files(workdir: Workdir, path: Path) -> Iterator[tuple[Path, _PolicyFile]]:
    """The Rego and data files at or under a path, each after its real path."""
    name = os.path.relpath(path, workdir.root)
    if not path.exists():
        raise error("Policy not found", f'The policy\'s path "{name}" does not exist.')
    files = list(_walk(path, set())) if path.is_dir() else [path]
    if not files or not files[0].name.endswith(_SUFFIXES):
        raise error("Policy not found", f'The policy\'s path "{name}" gives no Rego, JSON or YAML file.')
    for file in files:
        text = Files(workdir).peek(os.path.relpath(file, workdir.root)).text
        place = file.relative_to(path if path.is_dir() else path.parent)
        yield file.resolve(), _PolicyFile(place, text.removeprefix("\ufeff").replace("\r\n", "\n"))


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, and what can't be read is an error: skipping either would skip its rules."""
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as problem:
        raise error("Policy not found", f"{folder} can't be read: {problem.strerror}.") from None
    for entry in entries:
        if entry.is_dir():
            if entry.name not in (".git", ".terraform", ".trueup") and entry.resolve() not in seen:
                yield from _walk(entry, seen)
        elif entry.name.endswith(_SUFFIXES) or not entry.exists():
            yield entry


def _is_read(file: _PolicyFile, keys: set[str]) -> bool:
    """Whether a policy that names these `keys` of `data` may read a file. An empty key stands for any.

    A folder of policies often holds plans to test them on, which conftest would refuse to merge.
    """
    if file.place.suffix == ".rego" or "" in keys:
        return True
    *folders, _ = file.place.parts
    return folders[0] in keys if folders else any(key in file.text for key in keys)
