"""What Terragrunt makes of units' files, as they are or with edits that are not written yet."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from trueup.base.diagnostics import Source, TrueupError, disk_errors, error
from trueup.run.terragrunt import program
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles
from trueup.run.terragrunt.mirror import Mirror
from trueup.run.terragrunt.sealing import MARK, PROBE, UNIT_PROBE, Seal, probe_name
from trueup.values import json

Edits = Mapping[Path, str]
"""New text for files, by their real paths."""

_FAILED_INPUTS = re.compile(r"Failed to decode inputs (.+?):\d+,")
_INTERPOLATION = re.compile(r"(?<!\$)\$\{")
_AS_GO_WRITES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_BROKEN = "This file can't be rendered."
# With any of these, Terragrunt signs in, leaves units out, or writes a file.
_NOT_FOR_RENDERING = "IAM_", "AUTH_PROVIDER_CMD", "FILTER", "QUEUE_", "RENDER_", "REPORT_", "PROVIDER_CACHE"


@dataclass(frozen=True)
class Rendering:
    """One unit's configuration, with its includes merged. Values are as JSON has them."""

    folder: Path
    inputs: Mapping[str, Any]
    input_files: Mapping[str, Path]
    """The file that each input came from."""
    generated: Mapping[str, Any]
    """The `generate` blocks, by name."""
    probes: Mapping[str, Any]
    settings: Mapping[str, Any]
    """All else that decides what Terragrunt does, such as `terraform` and `remote_state`."""
    is_true: bool = True
    """False if it rests on a program that was not run, or on credentials."""

    @property
    def source(self) -> tuple[Path, str] | None:
        """The local folder that Terragrunt copies, and the path in it that is run. None if it is fetched."""
        address = (self.settings.get("terraform") or {}).get("source") or "."
        top, _, inner = address.removeprefix("file://").partition("//")
        if is_marked(address) or "::" in top or "\0" in address or not os.path.isdir(self.folder / top):
            return None
        return Path(os.path.normpath(self.folder / top)), inner.strip("/")

    @property
    def code_folder(self) -> Path | None:
        """Where the root module really is, if it is local."""
        return Path(os.path.realpath(Path(*self.source))) if self.source else None

    def includes(self, path: Path) -> bool:
        return probe_name(path) in self.probes

    def other_differences(self, other: Rendering) -> list[str]:
        """The names of the parts other than inputs that differ, such as `remote_state`."""

        def named_parts(rendering: Rendering) -> dict[str, Any]:
            hidden = {name: probe["hidden"] for name, probe in rendering.probes.items() if probe["hidden"]}
            generated = {f'generate "{name}"': block for name, block in rendering.generated.items()}
            return {**rendering.settings, **generated, "a dependency or iam_role": hidden}

        ours, theirs = named_parts(self), named_parts(other)
        return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]

    def extra_arguments(self, command: str, but_not: str = "") -> tuple[list[str], dict[str, str]]:
        """The words and environment variables of the blocks that list one command and not another."""
        words, env = list[str](), dict[str, str]()
        for block in ((self.settings.get("terraform") or {}).get("extra_arguments") or {}).values():
            if command in block["commands"] and but_not not in block["commands"]:
                optional = block["optional_var_files"] or ()
                files = [name for name in optional if is_marked(name) or os.path.isfile(self.folder / name)]
                words += block["arguments"] or ()
                words += (f"-var-file={name}" for name in (*(block["required_var_files"] or ()), *files))
                env |= block["env_vars"] or {}
        return words, env


def is_marked(data: Any) -> bool:
    """Whether any part of a rendered value stands for one from outside."""
    return MARK.encode() in json.dumps(data)


def escaped(data: Any, is_whole: bool = True) -> Any:
    """An input as Terragrunt passes it. Terraform reads the strings inside a collection as templates."""
    if isinstance(data, dict):
        return {key: escaped(item, False) for key, item in data.items()}
    if isinstance(data, list):
        return [escaped(item, False) for item in data]
    return _INTERPOLATION.sub("$${", data) if isinstance(data, str) and not is_whole else data


def variable_text(data: Any) -> str:
    """An `escaped` input as it stands in `TF_VAR_name`: a string as it is, and all else as Go's JSON."""
    return data if isinstance(data, str) else json.dumps(data).decode().translate(_AS_GO_WRITES)


def render_unit(files: TerragruntFiles, unit: Path, env: Mapping[str, str], edits: Edits) -> Rendering:
    """A unit as it really is. Its own programs run, but no dependency's outputs are read."""
    renderings, said = _render(files, unit, env, edits, is_own=True)
    if not renderings:
        # The other lines may quote the files, and so a secret.
        reasons = dict.fromkeys(
            line.partition("Error: ")[2] for line in said.splitlines() if "Error: " in line
        )
        detail = (
            f'{"; ".join(reasons) or "It gave no reason"}. Run "terragrunt render" in {unit} to see more.'
        )
        raise error("Terragrunt can't render this unit", detail)
    return replace(renderings[0], folder=unit)


def render_all(files: TerragruntFiles, env: Mapping[str, str], edits: Edits) -> dict[Path, Rendering]:
    """Every unit that can be rendered, in one run that starts no unit's programs and needs no credentials."""
    return {rendering.folder: rendering for rendering in _render(files, None, env, edits)[0]}


def render_other(
    files: TerragruntFiles, unit: Path, env: Mapping[str, str], edits: Edits
) -> Rendering | None:
    """One unit, as `render_all` has it."""
    return next(iter(_render(files, unit, env, edits)[0]), None)


def _render(
    files: TerragruntFiles, unit: Path | None, env: Mapping[str, str], edits: Edits, is_own: bool = False
) -> tuple[list[Rendering], str]:
    with disk_errors("Failed to mirror the repository"), TemporaryDirectory(prefix="trueup-") as name:
        scratch = Path(name).resolve()
        seal = Seal(scratch / "mirror", is_own, files.mention(".inputs"))
        sealed = dict(_sealed(files, unit, seal, edits))
        texts = {**edits, **{path: text for path, (text, _) in sealed.items()}}
        mirror = Mirror(seal.mirror, texts, [unit or files.top])
        scope = () if unit else ("--all", "--queue-ignore-errors", "--no-stack-generate", "--no-filters-file")
        tool = f"--tf-path={program.write_tool(scratch, ['false'])}"
        words = "render", "--json", "--with-metadata", tool, f"--download-dir={scratch / 'copies'}", *scope
        done = program.ask(words, mirror.place(unit or files.top), _for_rendering(env))
    # Terragrunt renders an input that fails as an empty string, and only warns.
    failed = {Path(name) for name in _FAILED_INPUTS.findall(mirror.as_real(done.stderr))}
    untrue = files.with_readers(failed | {path for path, (_, is_untrue) in sealed.items() if is_untrue})
    renderings = [
        replace(each, is_true=each.is_true and not any(map(each.includes, untrue)))
        for each in _read(done.stdout, mirror)
    ]
    return renderings, done.stderr


def _for_rendering(env: Mapping[str, str]) -> dict[str, str]:
    unwanted = tuple(prefix + name for prefix in ("TG_", "TERRAGRUNT_") for name in _NOT_FOR_RENDERING)
    return {name: text for name, text in env.items() if not name.startswith(unwanted)}


def _sealed(
    files: TerragruntFiles, unit: Path | None, seal: Seal, edits: Edits
) -> Iterator[tuple[Path, tuple[str, bool]]]:
    """Each of Terragrunt's files, with its text for the mirror and whether that is untrue."""
    for path, text in files.texts.items():
        is_unit = path.name in UNIT_FILES
        if unit and is_unit and path.parent != unit and not files.may_read_units:
            continue
        text, sealed = edits.get(Path(os.path.realpath(path)), text), (_BROKEN, True)
        if text is not None and path.suffix == ".json":
            # It can't be sealed, so it is read only if it has no expressions.
            if not any(word in text for word in ("${", '"dependency"', '"iam_role"')):
                sealed = text, False
        elif text is not None:
            # A file that doesn't parse may be a template. Terragrunt fails on it if it is none.
            sealed = text, True
            with suppress(TrueupError, ValueError):
                sealed = seal.text(Source(path.name, text), path, is_unit)
        yield path, sealed


def _read(output: str, mirror: Mirror) -> Iterator[Rendering]:
    for line in output.split("\n"):
        # A program that `run_cmd` starts may print here too.
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            document = json.loads(mirror.as_real(line))
            document.pop("locals", None)
            inputs, blocks = document.pop("inputs", {}), document.pop("generate")
            folder = blocks.pop(UNIT_PROBE)["value"]["contents"]
            places = (
                each["metadata"]["found_in_file"] for each in json.loads(line).get("inputs", {}).values()
            )
            # A file that is named by an absolute path was read where it really is, without its edits.
            has_left = not all(place.startswith(str(mirror.top)) for place in places)
            yield Rendering(
                Path(folder),
                {name: each["value"] for name, each in inputs.items()},
                {name: Path(each["metadata"]["found_in_file"]) for name, each in inputs.items()},
                {name: each["value"] for name, each in blocks.items() if not name.startswith(PROBE)},
                probes_in({name: each["value"] for name, each in blocks.items()}),
                {name: each.get("value", each) for name, each in document.items()},
                not has_left,
            )


def probes_in(blocks: Mapping[str, Any]) -> dict[str, Any]:
    """What the probes among a configuration's `generate` blocks hold, by name."""
    names = (name for name in blocks if name.startswith(PROBE) and name != UNIT_PROBE)
    return {name: json.loads(blocks[name]["contents"]) for name in names}
