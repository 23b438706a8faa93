"""Writes an `import` block and a resource block for an object that no state has."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from trueup.addresses import Instance, ModuleInstance, key_text
from trueup.diagnostics import Source, TrueupError
from trueup.drift.adopt.describing import describe
from trueup.drift.adopt.linking import Links
from trueup.drift.adopt.trial import Bench
from trueup.drift.findings import Finding, Stray
from trueup.drift.origins import writing
from trueup.drift.origins.edits import Appendix, Change
from trueup.drift.origins.trail import Lead
from trueup.drift.strays import read_stray
from trueup.hcl.format import format_source
from trueup.hcl.write import quote, value_source
from trueup.secrets.marking import traced_live
from trueup.values.value import Value

_IMPORTS_FILE = "imports.tf"


async def import_leads(bench: Bench, links: Links, finding: Finding) -> list[Lead]:
    """A sibling goes beside its parent, or in the root if that module is shared or may not be edited."""
    stray, survey = finding.stray, bench.survey
    assert stray
    if finding.path and finding.sensitive:
        return [Lead((), reason="The value is sensitive, and trueup never writes one into code.")]
    connection, type = survey.connections[stray.provider], stray.address.resource.type
    try:
        remote = await read_stray(survey, stray)
        guarded = remote._replace(value=traced_live(remote.value, for_code=True))
        arguments = await describe(connection, type, guarded, survey.frame)
    except TrueupError as problem:
        found = problem.diagnostics[0]
        return [Lead((), reason=f"{found.summary}. {' '.join(found.detail.split())}".rstrip())]
    leads = []
    for address, file, provider in _homes(bench, finding, stray):
        bench.memory.imports[address] = remote, stray.id
        code = writing.block_code(
            f"resource {quote(type)} {quote(address.resource.name)}",
            connection.schema.types[address.resource.mode][type].block,
            arguments,
            [f"provider = {provider}", ""] if provider else [],
            partial(links.code, address.module, finding.address),
        )
        places = Appendix(_IMPORTS_FILE, _import_code(address, stray.id)), Appendix(file, code)
        leads.append(Lead((), tuple(map(Change, places))))
    return leads or [Lead((), reason=f"{stray.provider} can't be named in the root module.")]


def _homes(bench: Bench, finding: Finding, stray: Stray) -> Iterator[tuple[Instance, str, str]]:
    """Where the block could go: its address, its file, and its `provider` argument if it needs one."""
    parent = bench.survey.observations.get(finding.address)
    if parent and parent.subject:
        block = parent.subject.node.block
        file = block.block.span.source.name
        if file.endswith(".json"):
            file = posixpath.join(posixpath.dirname(file), _IMPORTS_FILE)
        yield stray.address, file, _provider_code(stray, block.provider.name.name, block.provider.name.alias)
        if not stray.address.module:
            return
    if not stray.provider.module:
        module = bench.session.root.config.module
        names = [n for n, each in module.required_providers.items() if each.source == stray.provider.source]
        provider = _provider_code(
            stray, names[0] if names else stray.provider.source.type, stray.provider.alias
        )
        resource = stray.address.resource._replace(
            name=_root_name(stray.address.module, stray.address.resource.name)
        )
        yield Instance((), resource), _IMPORTS_FILE, provider


def _root_name(module: ModuleInstance, name: str) -> str:
    keys = [
        re.sub(r"\W+", "_", str(part), flags=re.ASCII) for call in module for part in call if part is not None
    ]
    return "_".join([*keys, name])


def _provider_code(stray: Stray, name: str, alias: str | None) -> str:
    if alias:
        return f"{name}.{alias}{key_text(stray.provider.key)}"
    return "" if name == stray.address.resource.type.partition("_")[0] else name


def _import_code(address: Instance, id: str | Value) -> str:
    line = (
        f"id = {quote(id)}"
        if isinstance(id, str)
        else f"identity = {value_source(writing.without_unset(id))}"
    )
    return format_source(Source("", f"import {{\nto = {address}\n{line}\n}}"))
