"""Writes an `import` block and a resource block for each object that no state has."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode
from trueup.base.diagnostics import Source, TrueupError
from trueup.drift.adopt.confining import Confinement, confinement
from trueup.drift.adopt.describing import describe, unread_in
from trueup.drift.adopt.family import Families
from trueup.drift.adopt.linking import Links, NewBlock
from trueup.drift.adopt.picked import misreading
from trueup.drift.adopt.placing import IMPORTS_FILE, Home, homes
from trueup.drift.adopt.trial_runner import TrialRunner
from trueup.drift.detect.importable import read_importable
from trueup.drift.findings import Finding
from trueup.editing.both_tools import is_missed_by_terraform
from trueup.editing.origins import writing
from trueup.editing.origins.edits import Appendix, CodeEdit
from trueup.editing.origins.trail import EditCandidate
from trueup.editing.rewrite import Rewrite
from trueup.editing.sharing import Sharing
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote, value_source
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Remote
from trueup.secrets.marking import traced_live
from trueup.values.paths import Keys
from trueup.values.value import NULL, Value


class _Draft(NamedTuple):
    """All that an object's blocks will say, but for the references."""

    remote: Remote
    arguments: Value
    homes: list[Home]
    unread: list[Keys]
    """What a plan must leave alone, since the import gives no value for it."""


class Importer:
    """Makes the candidates for the objects that are adopted together, whose blocks refer to each other."""

    def __init__(self, runner: TrialRunner, links: Links, families: Families, allow_shared: bool) -> None:
        """With `allow_shared`, an import that can't be kept to this environment is written for them all."""
        self._allow_shared = allow_shared
        self._runner = runner
        self._root = runner.session.root
        self._links = links
        self._families = families
        self._sharing = Sharing(self._root)
        self._is_own = cache(self._may_take_block)
        self._candidates: dict[Finding, list[EditCandidate]] = {}

    async def prepare(self) -> None:
        """Describe them all, so that `links` knows which will have a block."""
        findings = [finding for finding in self._families.findings if finding.importable]
        drafts = dict(zip(findings, await asyncio.gather(*map(self._draft, findings)), strict=True))
        for finding in findings:
            draft, parent = drafts[finding], self._families.parents.get(finding)
            if isinstance(draft, str):
                continue
            above = drafts[parent] if parent else None
            if parent and isinstance(above, str):
                drafts[finding] = f"It is a part of {parent.address}, which can't be adopted."
                continue
            if isinstance(above, _Draft):
                draft = drafts[finding] = draft._replace(
                    homes=[draft.homes[0]._replace(file=above.homes[0].file)]
                )
            if finding.path is None and finding.importable:
                self._links.add_adopted(
                    draft.homes[0].address, finding.importable.provider, draft.remote.value, draft.arguments
                )
        self._candidates = {finding: self._written(finding, draft) for finding, draft in drafts.items()}

    async def candidates(self, finding: Finding) -> list[EditCandidate]:
        """One that was not prepared with the rest is taken alone."""
        return self._candidates.get(finding) or self._written(finding, await self._draft(finding))

    async def _draft(self, finding: Finding) -> _Draft | str:
        """Or else the reason that it can't be adopted."""
        importable, survey = finding.importable, self._runner.survey
        assert importable
        if finding.path and finding.sensitive:
            return "The value is sensitive, and trueup never writes one into code."
        if self._confinement.obstacle and not self._allow_shared:
            return self._confinement.obstacle
        connection, type = survey.connections[importable.provider], importable.address.resource.type
        left_out, parent = (
            self._families.left_to_parts.get(finding, ()),
            survey.observations.get(finding.address),
        )
        try:
            remote = await read_importable(survey, importable)
            guarded = remote._replace(value=traced_live(remote.value, for_code=True))
            if reason := misreading(knowledge_of(importable.provider.source), remote.value):
                return reason
            owner = parent.live if parent else NULL
            arguments = await describe(survey.gate, connection, type, guarded, survey.frame, left_out, owner)
        except TrueupError as problem:
            failure = problem.diagnostics[0]
            return f"{failure.summary}. {' '.join(failure.detail.split())}".rstrip()
        places = list(homes(self._root.config.module, importable, parent, self._is_own))
        if self._confinement.condition:
            places = [
                home._replace(address=home.address._replace(key=0))
                for home in places
                if not home.address.module
            ]
        if not places:
            return (
                f"{importable.provider} can't be named in the root module, and the module that has it is "
                "downloaded or is used by other environments."
            )
        return _Draft(remote, arguments, places, unread_in(connection, type, remote.value))

    def _written(self, finding: Finding, draft: _Draft | str) -> list[EditCandidate]:
        if isinstance(draft, str):
            return [EditCandidate((), reason=draft)]
        return [
            EditCandidate((), tuple(map(CodeEdit, blocks)))
            for home in draft.homes
            for blocks in dict.fromkeys(self._blocks(finding, draft, home))
        ]

    def _blocks(self, finding: Finding, draft: _Draft, home: Home) -> Iterator[tuple[Appendix, ...]]:
        """With every reference, then without those that need new outputs, and then with only the plainest."""
        importable, condition = finding.importable, self._confinement.condition
        assert importable
        self._runner.memory.imports[home.address] = draft.remote, importable.id
        type, name = home.address.resource.type, home.address.resource.name
        shape = self._runner.survey.connections[importable.provider].schema.types[Mode.MANAGED][type].block
        first = [f"provider = {home.provider}"] if home.provider else []
        first += [f"count = {condition} ? 1 : 0"] if condition else []
        parent = self._families.parents.get(finding, finding).address
        parent = parent._replace(key=0) if condition and finding.path is None else parent
        for links_freely, outputs in ((True, list[Appendix]()), (True, None), (False, None)):
            code = partial(
                self._links.code, NewBlock(home.address, importable.provider, parent, links_freely, outputs)
            )
            header = f"resource {quote(type)} {quote(name)}"
            block = writing.block_code(header, shape, draft.arguments, [*first, ""] if first else [], code)
            yield (
                Appendix(IMPORTS_FILE, _import_code(home.address, importable.id, condition)),
                Appendix(home.file, _ignoring(block, draft.unread)),
                *dict.fromkeys(outputs or ()),
            )

    @cached_property
    def _confinement(self) -> Confinement:
        return confinement(self._root, self._sharing.readers([IMPORTS_FILE]))

    def _may_take_block(self, name: str) -> bool:
        """Whether it may be edited, and has no reader that the root's own files don't have."""
        if is_missed_by_terraform(self._root.files, name):
            return False  # The `import` block would have no target there.
        readers = self._sharing.readers
        return not Rewrite(self._root).obstacle(name) and set(readers([name])) <= set(readers([IMPORTS_FILE]))


def _ignoring(block: str, unread: list[Keys]) -> str:
    if not unread:
        return block
    steps = ([f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys] for keys in unread)
    names = ", ".join("".join(path).removeprefix(".") for path in steps)
    why = "# The imported object has no value here, and the provider would apply its default."
    lines = [block.rstrip().removesuffix("}"), "lifecycle {", why, f"ignore_changes = [{names}]", "}", "}"]
    return format_source(Source("", "\n".join(lines)))


def _import_code(address: Instance, id: str | Value, condition: str) -> str:
    lines = [f"for_each = {condition} ? [1] : []", ""] if condition else []
    lines.append(f"to = {address}")
    if isinstance(id, str):
        lines.append(f"id = {quote(id)}")
    else:
        lines.append(f"identity = {value_source(writing.without_unset(id))}")
    return format_source(Source("", "\n".join(["import {", *lines, "}"])))
