"""The counts in the line that ends a plan or an apply."""

from __future__ import annotations

from dataclasses import dataclass, field

from trueup.base.addresses import Instance, Mode
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.events import ActionFinished, Activity, Event, Finished


def visible_changes(plan: Plan) -> list[Change]:
    """Those that a reader is told about. Dropping a data source from state is not one."""
    triggers = {invocation.trigger for invocation in plan.invocations}
    return [
        change
        for change in plan.changes
        if (not change.is_noop or change.address in triggers)
        and (change.action is not Action.DELETE or change.address.resource.mode is Mode.MANAGED)
    ]


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    destroyed: int = 0
    invoked: int = 0
    imported: int = 0
    _imports: set[Instance] = field(default_factory=set, repr=False, compare=False)

    @classmethod
    def of(cls, plan: Plan) -> Tally:
        tally = cls(invoked=len(plan.invocations))
        for change in visible_changes(plan):
            tally.added += change.action.creates
            tally.changed += change.action is Action.UPDATE
            tally.destroyed += change.action.deletes
            tally.imported += change.importing is not None
        return tally

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.added + other.added,
            self.changed + other.changed,
            self.destroyed + other.destroyed,
            self.invoked + other.invoked,
            self.imported + other.imported,
        )

    def count(self, event: Event) -> None:
        if isinstance(event, ActionFinished):
            self.invoked += not event.failed
        elif isinstance(event, Finished) and not event.failed:
            instance = event.address.instance
            if instance.resource.mode is Mode.MANAGED:
                self.added += event.activity is Activity.CREATE
                self.changed += event.activity is Activity.UPDATE
                self.destroyed += event.activity is Activity.DELETE
            # An import is reported by the plan that reads it and again by the apply that stores it.
            if event.activity is Activity.IMPORT:
                self._imports.add(instance)
                self.imported = len(self._imports)

    def planned(self) -> str:
        """What follows `Plan:`."""
        imports = f"{self.imported} to import, " if self.imported else ""
        actions = f" Actions: {self.invoked} to invoke." if self.invoked else ""
        return (
            f"{imports}{self.added} to add, {self.changed} to change, {self.destroyed} to destroy.{actions}"
        )

    def applied(self, destroy: bool) -> str:
        if destroy:
            return f"Destroy complete! Resources: {self.destroyed} destroyed."
        imports = f"{self.imported} imported, " if self.imported else ""
        actions = f" Actions: {self.invoked} invoked." if self.invoked else ""
        counts = f"{self.added} added, {self.changed} changed, {self.destroyed} destroyed."
        return f"Apply complete! Resources: {imports}{counts}{actions}"
