"""Finding the renames of every environment. One that a shared module's blocks cover needs no more."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.refactor.renames import find_renames
from trueup.refactor.report import ambiguity_error, remarks, renames_json
from trueup.run.session import open_session
from trueup.stacks.answers.composing import compose
from trueup.stacks.draft import Draft, Proposal, from_top, lay_over
from trueup.stacks.jobs import Site
from trueup.stacks.stack import Results, Stack


@dataclass(frozen=True)
class _FindRenames:
    texts: Mapping[str, str]
    allow_shared: bool

    async def run(self, site: Site) -> None:
        root, top = site.root, site.checkout.top
        lay_over(root, top, self.texts)
        async with open_session(root, "refactor", site.stop, read_only=True) as session:
            renames = await find_renames(session, site.job.request.refresh, self.allow_shared)
        report = renames_json(renames, [])
        for block in (*report["blocks"], *report["removed"]):
            block["file"] = from_top(root, str(root.code.folder.home / block["file"]), top)
        del report["format_version"], report["written"], report["other_environments"]
        site.outcome.report = report
        site.outcome.proposal = Proposal.of(renames.rewrite, top, site.job.unit.name)
        ambiguous = [str(ambiguity_error(renames.ambiguous))] if renames.ambiguous else []
        site.outcome.text = "\n\n".join([*remarks(renames), *ambiguous])


async def propose_moves(stack: Stack, draft: Draft, allow_shared: bool) -> Results:
    """Each report has the blocks, objects, ambiguous and destroyed of `trueup refactor -json`."""
    broken = stack.unloaded()
    names = [name for name in stack.order.names() if name not in broken]
    results = broken | await compose(
        stack, draft, names, lambda name: _FindRenames(draft.texts, allow_shared)
    )
    return {name: results[name] for name in stack.order.names()}
