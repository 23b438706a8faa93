"""One entry of a printed plan: the comment that says what happens and why, and the difference under it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from trueup.base.addresses import Instance, Mode, Resource, key_text, module_text
from trueup.engine.changes import Action, Change, Invocation, Plan, Reason
from trueup.render.diff.compare import compare_block, compare_output
from trueup.render.diff.layout import Layout, Signs, View, name_text, name_width
from trueup.render.diff.marks import with_changes_of_marks
from trueup.render.diff.pair import EVERYWHERE, Pair, Routes, routes
from trueup.render.diff.tree import Diff
from trueup.render.style import Ink, Style, one_line
from trueup.secrets.known import current
from trueup.secrets.marking import traced, traced_change
from trueup.secrets.reach import Reach
from trueup.values.json import dumps
from trueup.values.quoting import quoted
from trueup.values.value import NULL, Value

_READ_REASONS = {
    Reason.CONFIG_UNKNOWN: "config refers to values not yet known",
    Reason.DEPENDENCY_PENDING: "depends on a resource or a module with changes pending",
    Reason.CHECK_NESTED: "config will be reloaded to verify a check block",
}
_REPLACEMENTS: dict[Reason | None, str] = {
    Reason.TAINTED: "is tainted, so must be {}",
    Reason.REQUESTED: "will be {}, as requested",
    Reason.TRIGGERED: "will be {} due to changes in replace_triggered_by",
}


def block_header(resource: Resource) -> str:
    keyword = "resource" if resource.mode is Mode.MANAGED else resource.mode
    return f"{keyword} {quoted(resource.type)} {quoted(resource.name)}"


def outcome(change: Change, style: Style) -> str:
    """The end of the sentence that starts with the object's address."""
    spared = style.paint("will not be destroyed", Ink.BOLD, Ink.RED)
    match change.action:
        case Action.CREATE:
            return "will be created"
        case Action.READ:
            return "will be read during apply"
        case Action.UPDATE:
            return "will be updated in-place"
        case Action.DELETE:
            return f"will be {style.paint('destroyed', Ink.BOLD, Ink.RED)}"
        case Action.FORGET if change.deposed:
            return f"will be removed from Terraform state, but {spared}"
        case Action.FORGET:
            return f"will no longer be managed by Terraform, but {spared}"
        case Action.NOOP:
            return "will be imported"
    return _REPLACEMENTS.get(change.reason, "must be {}").format(style.paint("replaced", Ink.BOLD, Ink.RED))


def reasons(change: Change) -> Iterator[str]:
    if change.reason is Reason.KEPT_BY_STATE:
        yield "destroy = false was set when it was last applied"
    elif change.action is Action.FORGET:
        yield "destroy = false is set in the configuration"
    elif change.action.forgets:
        yield "the old object will not be destroyed, since destroy = false is set in the configuration"
    if change.reason in _READ_REASONS:
        yield _READ_REASONS[change.reason]
    elif change.action is Action.DELETE and (cause := _removal_cause(change)):
        yield f"because {cause}"
    if change.deposed and change.action is not Action.NOOP:
        yield "left over from a partially-failed replacement of this instance"


def _removal_cause(change: Change) -> str | None:
    module, resource, key = change.address
    match change.reason:
        case Reason.NO_BLOCK:
            return f"{resource.type}.{resource.name} is not in configuration"
        case Reason.NO_MODULE:
            return f"{module_text(module)} is not in configuration"
        case Reason.NO_MOVE_TARGET:
            return f"{change.moved_from} was moved to {change.address}, which is not in configuration"
        case Reason.WRONG_REPETITION if key is None:
            return "resource uses count or for_each"
        case Reason.WRONG_REPETITION:
            return f"resource does not use {'count' if isinstance(key, int) else 'for_each'}"
        case Reason.COUNT_INDEX:
            return f"index {key_text(key)} is out of range for count"
        case Reason.EACH_KEY:
            return f"key [{one_line(dumps(key).decode())}] is not in for_each map"
        case Reason.NOT_ENABLED:
            return "enabled is false"
    return None


class ChangePrinter:
    """Each method gives whole lines."""

    def __init__(self, plan: Plan, style: Style, signs: Signs = Signs.INLINE) -> None:
        self._plan = plan
        self._style = style
        self._layout = Layout(style, signs)
        self._triggered: defaultdict[Instance | None, list[Invocation]] = defaultdict(list)
        for invocation in sorted(
            plan.invocations, key=lambda found: (found.trigger_index, found.action_index)
        ):
            self._triggered[invocation.trigger].append(invocation)

    def compare(self, change: Change, relevant: Routes = EVERYWHERE) -> Diff:
        after = change.before if change.action is Action.FORGET else change.after
        block = self._plan.schema(change.provider, change.address).block
        sides = with_changes_of_marks(block, (change.before, after), traced_change(change.before, after))
        before, after = map(self._style.shown, sides)
        return compare_block(Pair(before, after, routes(change.replace_paths), relevant), block)

    def planned(self, change: Change) -> str:
        text = self._entry(change, outcome(change, self._style), self.compare(change))
        invocations = () if change.deposed else self._triggered.get(change.address, ())
        for moment in ("before", "after") if invocations else ():
            if due := [found for found in invocations if (found.event or "").startswith(moment)]:
                title = self._style.paint(f"# Actions to be invoked {moment} this change in order:", Ink.BOLD)
                text += f"\n    {title}\n{''.join(map(self._action, due))}\n"
        return text

    def drifted(self, change: Change, diff: Diff) -> str:
        return self._entry(
            change, "has been deleted" if change.action is Action.DELETE else "has changed", diff
        )

    def invoked(self, invocation: Invocation) -> str:
        title = self._style.paint(f"  # {invocation.address}", Ink.BOLD)
        caller = f" for {invocation.trigger}" if invocation.trigger else ""
        return f"{title} will be invoked{caller}\n{self._action(invocation)}\n"

    def outputs(self) -> str:
        names = {name: name_text(name) for name in sorted(self._plan.outputs)}
        width, lines = name_width(names), []
        for name, shown in names.items():
            output = self._plan.outputs[name]
            # An output that is sensitive on either side is hidden on both, with no warning.
            before, after = map(self._style.shown, traced_change(output.before, output.after))
            marks = before.marks | after.marks
            diff = compare_output(Pair(before.marked(marks), after.marked(marks), legacy=False))
            if diff.action is not Action.NOOP:
                lead = self._layout.lead(0, diff.action)
                lines.append(f"{lead}{shown:{width}} = {self._layout.text(diff, View())}\n")
        return "".join(lines)

    def _entry(self, change: Change, verb: str, diff: Diff) -> str:
        # Terraform sets what it forgets one column further left.
        forgotten = change.action is Action.FORGET
        margin = " # " if forgotten else "  # "
        subject = str(change.object)
        moved = change.action is Action.NOOP and change.moved_from is not None
        if moved:
            subject, verb = str(change.moved_from), f"has moved to {self._style.paint(subject, Ink.BOLD)}"
        lines = [f"{self._style.paint(margin + subject, Ink.BOLD)} {verb}"]
        lines += [f"{margin}({reason})" for reason in reasons(change)]
        if change.moved_from and not moved:
            lines.append(f"  # (moved from {change.moved_from})")
        if change.importing is not None:
            lines += [f"  # {note}" for note in self._import_notes(change)]
        lead = self._layout.lead(0, change.action)
        body = self._layout.text(diff, View(whole=change.importing is not None))
        lines.append(
            f"{lead.removeprefix(' ') if forgotten else lead}{block_header(change.address.resource)} {body}\n"
        )
        return "\n".join(lines)

    def _import_notes(self, change: Change) -> Iterator[str]:
        if change.action is Action.NOOP:
            if change.generated_config:
                yield "(config will be generated)"
        elif isinstance(change.importing, Value):
            yield "(will be imported first)"
        else:
            yield f'(imported from "{one_line(current().hide(change.importing or "", Reach.WORDS))}")'
        if change.action.deletes:
            yield self._style.paint("Warning: this will destroy the imported resource", Ink.YELLOW)

    def _action(self, invocation: Invocation) -> str:
        header = f"    {block_header(invocation.address.resource)} {{\n"
        if invocation.config.is_null:
            return f"{header}    }}\n"
        block = self._plan.schema(invocation.provider, invocation.address).block
        diff = compare_block(Pair(NULL, traced(invocation.config)), block)
        config = Layout(self._style, Signs.NONE).text(diff, View(depth=2, whole=True))
        return f"{header}        config {config}\n    }}\n"
