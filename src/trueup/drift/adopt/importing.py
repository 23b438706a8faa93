"""Writes an `import` block and a resource block for an object that no state has."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from trueup.base.addresses import Instance, ModuleInstance, key_text
from trueup.base.diagnostics import Source, TrueupError
from trueup.drift.adopt.describing import describe
from trueup.drift.adopt.linking import Links
from trueup.drift.adopt.trial_runner import TrialRunner
from trueup.drift.detect.importable import read_importable
from trueup.drift.findings import Finding, Importable
from trueup.editing.origins import writing
from trueup.editing.origins.edits import Appendix, CodeEdit
from trueup.editing.origins.trail import EditCandidate
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote, value_source
from trueup.secrets.marking import traced_live
from trueup.values.value import Value

_IMPORTS_FILE = "imports.tf"


async def import_leads(runner: TrialRunner, links: Links, finding: Finding) -> list[EditCandidate]:
    """A sibling goes beside its parent, or in the root if that module is shared or may not be edited."""
    importable, survey = finding.importable, runner.survey
    assert importable
    if finding.path and finding.sensitive:
        return [EditCandidate((), reason="The value is sensitive, and trueup never writes one into code.")]
    connection, type = survey.connections[importable.provider], importable.address.resource.type
    try:
        remote = await read_importable(survey, importable)
        guarded = remote._replace(value=traced_live(remote.value, for_code=True))
        arguments = await describe(survey.gate, connection, type, guarded, survey.frame)
    except TrueupError as problem:
        failure = problem.diagnostics[0]
        return [EditCandidate((), reason=f"{failure.summary}. {' '.join(failure.detail.split())}".rstrip())]
    candidates = []
    for address, file, provider in _homes(runner, finding, importable):
        runner.memory.imports[address] = remote, importable.id
        code = writing.block_code(
            f"resource {quote(type)} {quote(address.resource.name)}",
            connection.schema.types[address.resource.mode][type].block,
            arguments,
            [f"provider = {provider}", ""] if provider else [],
            partial(links.code, address.module, finding.address),
        )
        places = Appendix(_IMPORTS_FILE, _import_code(address, importable.id)), Appendix(file, code)
        candidates.append(EditCandidate((), tuple(map(CodeEdit, places))))
    return candidates or [
        EditCandidate((), reason=f"{importable.provider} can't be named in the root module.")
    ]


def _homes(
    runner: TrialRunner, finding: Finding, importable: Importable
) -> Iterator[tuple[Instance, str, str]]:
    """Where the block could go: its address, its file, and its `provider` argument if it needs one."""
    parent = runner.survey.observations.get(finding.address)
    if parent and parent.subject:
        block = parent.subject.node.block
        file = block.block.span.source.name
        if file.endswith(".json"):
            file = posixpath.join(posixpath.dirname(file), _IMPORTS_FILE)
        yield (
            importable.address,
            file,
            _provider_code(importable, block.provider.name.name, block.provider.name.alias),
        )
        if not importable.address.module:
            return
    if not importable.provider.module:
        module = runner.session.root.config.module
        names = [
            n
            for n, required in module.required_providers.items()
            if required.source == importable.provider.source
        ]
        provider = _provider_code(
            importable, names[0] if names else importable.provider.source.type, importable.provider.alias
        )
        resource = importable.address.resource._replace(
            name=_root_name(importable.address.module, importable.address.resource.name)
        )
        yield Instance((), resource), _IMPORTS_FILE, provider


def _root_name(module: ModuleInstance, name: str) -> str:
    keys = [
        re.sub(r"\W+", "_", str(part), flags=re.ASCII) for call in module for part in call if part is not None
    ]
    return "_".join([*keys, name])


def _provider_code(importable: Importable, name: str, alias: str | None) -> str:
    if alias:
        return f"{name}.{alias}{key_text(importable.provider.key)}"
    return "" if name == importable.address.resource.type.partition("_")[0] else name


def _import_code(address: Instance, id: str | Value) -> str:
    line = (
        f"id = {quote(id)}"
        if isinstance(id, str)
        else f"identity = {value_source(writing.without_unset(id))}"
    )
    return format_source(Source("", f"import {{\nto = {address}\n{line}\n}}"))
