"""Trials of edited code against the objects as a survey read them."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.drift.survey import Survey
from trueup.editing.origins.likeness import altered_places
from trueup.engine.calls.gate import Connection
from trueup.engine.changes import Reason
from trueup.engine.evaluation.frame import Frame
from trueup.engine.objects import decode_object
from trueup.engine.planning.diff import Diff
from trueup.engine.trial import Fence, Memory, Terms, Trial, plan_question
from trueup.providers.protocol import Planned, Remote
from trueup.run.code import Code
from trueup.run.session import Session
from trueup.values.value import Value


class TrialRunner:
    """What all the trials of one survey share. They start out with the answers that the survey got."""

    def __init__(self, session: Session, survey: Survey) -> None:
        self.session = session
        self.survey = survey
        objects = {
            ObjectAddress(address): Remote(seen.live, stored.private, seen.identity)
            for address, seen in survey.observations.items()
            if (stored := survey.refreshed.objects.get(ObjectAddress(address)))
        }
        self.memory = Memory(
            survey.plan.timestamp,
            objects,
            differences=dict(self._surveyed_differences()),
            reads=dict(self._surveyed_reads(survey.frame)),
            deleted={
                address.instance for address in survey.stored.objects.keys() - survey.refreshed.objects.keys()
            },
        )

    async def try_code(self, code: Code, fence: Fence | None = None) -> Trial:
        """It covers the whole configuration whatever was targeted, since an edit may reach anywhere."""
        if fence and code.module.backend:
            _ = code.backend  # It raises if the edit would choose another state.
        # Drift that is not being answered may break a condition too. The verdict compares them instead.
        terms = Terms(
            validates=False, protects=False, conditions_stop=False, alters=altered_places, fence=fence
        )
        return await self.session.what_if(code, self.survey.refreshed, terms, self.memory)

    def _surveyed_differences(self) -> Iterator[tuple[object, Diff]]:
        for change in self.survey.plan.changes:
            seen = self.survey.observations.get(change.address)
            is_plain = change.reason in (None, Reason.CANNOT_UPDATE)
            if seen and seen.subject and not seen.reads_as_gone and is_plain:
                key = plan_question(seen.subject, self.survey.connections[change.provider], seen.live, None)
                planned = Planned(change.after, private=change.private, identity=change.after_identity)
                yield key, Diff(change.action, planned, change.after, change.replace_paths, change.reason)

    def _surveyed_reads(self, frame: Frame) -> Iterator[tuple[tuple[Instance, Connection, Value], Value]]:
        for resource, node in frame.module.resources.items():
            expansion = frame.expansions.get(node)
            for key in expansion.items if expansion and resource.mode is Mode.DATA else ():
                address = Instance(frame.address, resource, key)
                stored = self.survey.refreshed.objects.get(ObjectAddress(address))
                connection = stored and self.survey.connections.get(stored.provider)
                if expansion and stored and connection and node in frame.values:
                    config = node.decoder.decode(frame.child(expansion.names(key)))
                    yield (address, connection, config), decode_object(stored, node.schema)
        for call in frame.children.values():
            for child in call.values():
                yield from self._surveyed_reads(child)
