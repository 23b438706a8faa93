"""The place in the code that sets a finding's value."""

from trueup.base.diagnostics import Source, Span
from trueup.drift.findings import Finding
from trueup.drift.survey import Survey
from trueup.editing.origins.blocks import follow_instance
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trace import Tracer
from trueup.run.code import RootFolder
from trueup.values.paths import path_keys


def source_of(survey: Survey, finding: Finding, tracer: Tracer) -> Span | None:
    """As far back as the value can be followed. For what the code doesn't set, the nearest that it does."""
    seen = survey.observations.get(finding.address)
    if not seen or not seen.subject:
        return None
    if not finding.path or finding.code.is_null:
        return seen.subject.node.decoder.span_of(finding.path or ())
    goal = Goal(path_keys(finding.path), finding.code)
    return next(follow_instance(tracer, seen.subject, goal)).trail[-1].span


def as_shown(span: Span, folder: RootFolder) -> Span:
    """The same place in the real file, if the root is Terragrunt's copy."""
    name = folder.shown_name(span.source.name)
    return span if name == span.source.name else span._replace(source=Source(name, span.source.text))
