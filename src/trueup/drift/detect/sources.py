"""The place in the code that sets a finding's value."""

from trueup.base.diagnostics import Source, Span
from trueup.drift.findings import Finding
from trueup.drift.survey import Survey
from trueup.editing.origins.blocks import follow_instance
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trace import Tracer
from trueup.run.code import RootFolder
from trueup.values.paths import path_keys
from trueup.values.types import STRING


def source_of(survey: Survey, finding: Finding, tracer: Tracer) -> Span | None:
    """As far back as the value can be followed. For what the code doesn't set, the nearest that it does."""
    seen = survey.observations.get(finding.address)
    if not seen or not seen.subject:
        return None
    if not finding.path or finding.code.is_null:
        return seen.subject.node.decoder.span_of(finding.path or ())
    # With the live value, the walk can tell which part of a template or which line of a file it is about.
    first, *rest = path_keys(finding.path)
    is_plain = finding.live.type.is_primitive if first in seen.mirrors else finding.live.type is STRING
    tells_place = is_plain and finding.live.is_present and not finding.is_hidden
    # A manifest's drift shows in `object`, and the code sets it in `manifest`.
    goal = Goal((seen.mirrors.get(str(first), first), *rest), finding.live if tells_place else finding.code)
    return next(follow_instance(tracer, seen.subject, goal)).trail[-1].span


def as_shown(span: Span, folder: RootFolder) -> Span:
    """The same place in the real file, if the root is Terragrunt's copy."""
    name = folder.shown_name(span.source.name)
    return span if name == span.source.name else span._replace(source=Source(name, span.source.text))
