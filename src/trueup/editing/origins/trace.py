"""Walks an expression backwards, to the places where a change would meet a goal. The best comes first.

This is one recursive function, `Tracer.follow`, with a method for each kind of expression.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, ClassVar

from trueup.base.addresses import Instance, Key
from trueup.base.diagnostics import Source
from trueup.config.loading.inputs import Input
from trueup.editing.origins import choices, lists, pointing, rendered, texts
from trueup.editing.origins.edits import (
    Argument,
    CodeEdit,
    Extension,
    JsonValue,
    Listing,
    NewElement,
    NewItem,
    OldElement,
    OldItem,
    Overlay,
    Redirection,
    Replacement,
)
from trueup.editing.origins.evaluator import Evaluator
from trueup.editing.origins.goals import (
    Document,
    Gap,
    Goal,
    Member,
    Verb,
    fixed_steps,
    key_of,
)
from trueup.editing.origins.likeness import is_same, position_of, text_of
from trueup.editing.origins.loops import source_goal
from trueup.editing.origins.repeated_text import follow_loop
from trueup.editing.origins.trail import (
    Binding,
    Context,
    EditCandidate,
    WalkPosition,
    together,
    with_overrides,
    writing_default,
)
from trueup.engine.evaluation.frame import Frame
from trueup.engine.graph.nodes import LocalNode, ModuleNode, ResourceNode, VariableNode
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.json_strings import string_template
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.writing.edit import item_value
from trueup.hcl.writing.layout import read_words
from trueup.values.paths import parts
from trueup.values.types import STRING, Kind
from trueup.values.value import ANYTHING, FALSE, TRUE, Value, string

if TYPE_CHECKING:
    from trueup.editing.origins.terragrunt import UnitWalk
    from trueup.run.code import Code

_CANDIDATES_OF_A_KEY = 50
_MAX_DEPTH = 120
_RESHAPED = "The live value has another shape than this expression gives."


class Tracer:
    """Follows goals through the code of one plan. `inputs` are the values given to the root's variables."""

    def __init__(self, inputs: Mapping[str, Input], code: Code | None = None) -> None:
        """With `code`, a value is followed into the Terragrunt unit that the root is a copy of."""
        self.inputs = inputs
        self.evaluator = Evaluator()
        self.files: dict[str, Source] = {}
        """Those that the code reads with functions, by name."""
        self._unit: UnitWalk | None = None
        if code and code.folder.unit:
            from trueup.editing.origins import terragrunt

            self._unit = terragrunt.UnitWalk(self, code, code.folder.unit)

    def follow(self, at: WalkPosition) -> Iterator[EditCandidate]:
        """The ways to meet a goal, best first. There is at least one, which may be a dead end."""
        at = replace(at, depth=at.depth + 1)
        if at.depth > _MAX_DEPTH:
            return iter([at.dead_end("...", "The value passes through too many expressions.")])
        candidates = (self._unit and self._unit.step(at)) or self._follow(at)
        if isinstance(at.expr, tree.Reference | tree.Traversal | tree.Index | tree.Template | tree.Binary):
            return (candidate._replace(passed=(at, *candidate.passed)) for candidate in candidates)
        return candidates

    def follow_or_overlay(self, at: WalkPosition) -> Iterator[EditCandidate]:
        """For a whole argument or item: where its map is shared, a key can be laid over it here.

        A shared list can be given one more element in the same way.
        """
        if not at.goal.path and at.goal.value.type.is_sequence and not isinstance(at.expr, tree.Literal):
            old = self.evaluator.value(at.expr, at.context)
            if old.type is STRING and old in parts(at.goal.value).values():
                return iter([at.candidate("a new list", Listing(at.expr.span, at.expr, old))])
        is_plain = isinstance(at.expr, tree.Reference | tree.Traversal | tree.Index | tree.Conditional)
        if is_plain and at.goal.path == (Gap(),) and at.context.frame:
            is_set = self.evaluator.value(at.expr, at.context).type.kind is Kind.SET
            extension = Extension(at.expr.span, at.expr, "setunion" if is_set else "concat")
            return with_overrides(self.follow(at), [at.candidate(f"a new {extension.function}", extension)])
        if not (is_plain and at.goal.is_map_key and at.goal.sets_key_here):
            return self.follow(at)
        return with_overrides(self.follow(at), [at.candidate("a new merge", Overlay(at.expr.span, at.expr))])

    def _follow(self, at: WalkPosition) -> Iterator[EditCandidate]:
        match expr := at.expr:
            case tree.Parentheses() | tree.Interpolation():
                yield from self.follow(at.to(expr.inner))
            case tree.JsonString() if at.context.scope and ("${" in expr.text or "%{" in expr.text):
                yield from self.follow(at.to(string_template(expr)))
            case tree.Literal() | tree.JsonString() | tree.Unary(operator="-", operand=tree.Literal()):
                yield self._literal(at)
            case tree.ObjectExpr() | tree.TupleExpr() if not at.goal.path:
                yield self._whole(at)
            case tree.ObjectExpr():
                yield from self._object(at, expr)
            case tree.TupleExpr():
                yield from self._tuple(at, expr)
            case tree.Reference():
                yield from self._reference(at, expr)
            case tree.Traversal():
                yield from self.follow(at.to(expr.source, at.goal.under(*fixed_steps(expr.steps))))
            case tree.Index():
                yield from choices.follow_entry(self, at, expr.source, expr.key)
            case tree.Conditional():
                yield from choices.follow_conditional(self, at, expr)
            case tree.Template():
                yield from texts.follow_template(self, at, expr)
            case tree.TemplateJoin():
                yield from follow_loop(self, at, expr)
            case tree.For():
                yield from self._for(at, expr)
            case tree.Call():
                yield from self._call(at, expr)
            case tree.Unary() | tree.Binary() if not at.goal.path and at.goal.value in (TRUE, FALSE):
                yield from self.falsify(at, TRUE if at.goal.value == TRUE else FALSE)
            case tree.Unary() | tree.Binary():
                yield at.dead_end(expr.operator, f"The value is computed by the operator {expr.operator}.")
            case _:
                yield at.dead_end("a loop", "The value is computed by a splat.")

    def _literal(self, at: WalkPosition) -> EditCandidate:
        old = self.evaluator.value(at.expr, at.context)
        if old.is_null:
            return writing_default(
                at.goal, at.candidate("null", Replacement(at.expr.span, at.expr, at.goal.current))
            )
        if at.goal.path and not (at.goal.path[0] == Document() and old.type is STRING):
            return at.dead_end("a literal", _RESHAPED)
        return at.candidate("a literal", Replacement(at.expr.span, at.expr, old))

    def _whole(self, at: WalkPosition) -> EditCandidate:
        if any(isinstance(part, tree.Reference | tree.Call) for part in subexpressions(at.expr)):
            return at.dead_end("a collection", _RESHAPED)
        if any(word.kind == "comment" for word in read_words(Source("", f"{at.expr.span.text}\n"))):
            return at.dead_end("a collection", "Writing this collection anew would lose its comments.")
        return at.candidate(
            "a literal", Replacement(at.expr.span, at.expr, self.evaluator.value(at.expr, at.context))
        )

    def _object(self, at: WalkPosition, node: tree.ObjectExpr) -> Iterator[EditCandidate]:
        if not isinstance(at.goal.path[0], str | int):
            yield at.dead_end("an object", _RESHAPED)
            return
        key, inner = str(at.goal.path[0]), at.goal.inward()
        item = self.evaluator.item(node, at.context, key)
        if item and not at.goal.drops_here:
            yield from self.follow_or_overlay(at.to(item[1], inner))
        elif item and (item_value(node, key) or isinstance(item[0], tree.JsonString)):
            yield at.candidate("the key", OldItem(node.span, node, key), Goal(()), item[0].span)
        elif at.goal.drops_here:
            yield at.dead_end("an object", "The key that has to go is not written out here.")
        else:
            place = NewItem(node.span, node, key, inner.current)
            yield writing_default(inner, at.candidate("an object", place, inner))

    def _tuple(self, at: WalkPosition, node: tree.TupleExpr) -> Iterator[EditCandidate]:
        step = at.goal.path[0]
        if isinstance(step, Gap) and (step.before or 0) <= len(node.items):
            place = NewElement(node.span, node, step.before, at.goal.value)
            if code := pointing.like_element(at.context, node, at.goal.value):
                yield at.candidate("a list", place, Goal((), references=((at.goal.value.data, code),)))
            yield at.candidate("a list", place, Goal(()))
            return
        written = self.evaluator.value(node, at.context)
        if isinstance(step, str) and not step.isdecimal() and written.is_present:
            position: str | int | None = position_of(string(step), written.data)  # A key of `for_each`.
        else:
            position = key_of(step, written)
        if not isinstance(position, int) or position >= len(node.items):
            reason = "No element here can be told to be the one that changed."
            yield at.dead_end("a list", reason if isinstance(step, Member) else _RESHAPED)
        elif at.goal.drops_here:
            # A set holds once what is written twice.
            items = parts(written) if not isinstance(step, int) else {}
            copies = [int(n) for n, item in items.items() if item == items[position]] or [position]
            edits = tuple(CodeEdit(OldElement(node.span, node, copy)) for copy in copies)
            yield EditCandidate(at.noting("the element", node.items[position].span).trail, edits)
        else:
            yield from self.follow(at.to(node.items[position], at.goal.inward()))

    # Names: a reference leads to where its name is given a value.

    def _reference(self, at: WalkPosition, reference: tree.Reference) -> Iterator[EditCandidate]:
        """Where a like reference gives the wanted value, that is written. Otherwise the name is followed."""
        frame = at.context.frame
        named = frame and reference.root not in at.context.bound and frame.module.find(reference)
        candidates = self._name(at, reference)
        if not frame or not named:
            return candidates
        value, reads = frame.values.get(named.node, ANYTHING), None
        code = next(pointing.other_entries(value, reference, named.steps, at.goal), None)
        if not code and not at.goal.path and at.goal.value.type is STRING:
            first = next(candidates)
            candidates, reads = chain([first], candidates), first.reads
            if reads or (not first.edits and isinstance(named.node, ModuleNode)):
                code = next(pointing.other_objects(frame, reference, at.goal), None)
        if not code:
            return candidates
        place = Redirection(reference.span, reference, code)
        return iter([at.candidate("another reference", place)._replace(reads=reads)])

    def _name(self, at: WalkPosition, reference: tree.Reference) -> Iterator[EditCandidate]:
        frame, steps = at.context.frame, fixed_steps(reference.steps)
        label = ".".join([reference.root, *(s.key for s in reference.steps if isinstance(s.key, str))])
        here = at.noting(label)
        if binding := at.context.bound.get(reference.root):
            return self._loop_name(here, binding, at.goal.under(*steps))
        named = frame and frame.module.find(reference)
        if not frame or not named:
            reason, is_name = f"The value comes from {label}.", reference.root == "dependency"
            return iter([EditCandidate(here.trail, reason=reason, is_name=is_name)])
        node, value = named.node, frame.values.get(named.node, ANYTHING)
        goal = at.goal.under(*steps[named.steps :]).within(value)
        match node:
            case LocalNode():
                return self.follow(here.to(node.local.expr, goal, Context.of_module(frame)))
            case VariableNode() if node.variable.is_secret:
                return iter([EditCandidate(here.trail, reason=f"{node.name} is sensitive.")])
            case VariableNode():
                follow = self._argument if frame.caller else self._input
                return follow(here.to(reference, goal), frame, node)
            case ModuleNode():
                return self._output(here.to(reference, goal), frame, node)
        assert isinstance(node, ResourceNode)
        key, goal = _instance_key(goal, frame.expansions[node].items if node in frame.expansions else [None])
        instance = Instance(frame.address, node.block.address, key)
        if goal.path and node in frame.expansions:
            candidates = rendered.follow_rendered(self, here.to(reference, goal), frame, node, key)
            if first := next(candidates, None):
                return chain([first], candidates)
        reads = (instance, goal.path[0]) if goal.path else None
        reason, is_name = f"The value comes from {instance}.", pointing.is_handle(node, goal.path)
        return iter([EditCandidate(here.trail, reason=reason, reads=reads, is_name=is_name)])

    def _loop_name(self, at: WalkPosition, binding: Binding, goal: Goal) -> Iterator[EditCandidate]:
        is_value = not binding.is_pair or goal.path[:1] == ("value",)
        if binding.step is None or not is_value:
            reason = "The value comes from the key of a loop."
            return iter([EditCandidate(at.trail, reason=reason, is_name=True)])
        goal = (goal.inward() if binding.is_pair else goal).under(binding.step)
        return self.follow(at.to(binding.collection, goal, binding.context))

    def _argument(self, at: WalkPosition, frame: Frame, node: VariableNode) -> Iterator[EditCandidate]:
        call, name = frame.module.config.call, node.variable.name
        assert call
        if argument := call.arguments.get(name):
            at = at.to(argument.expr, context=Context.of_call(frame))
            whole = Replacement(
                argument.expr.span, argument.expr, self.evaluator.value(argument.expr, at.context)
            )
            overrides = [] if at.goal.path else [at.candidate(f"the argument {name}", whole)]
            yield from with_overrides(self.follow_or_overlay(at), overrides)
        else:
            default = node.variable.default_expr or node.variable.block
            place = Argument(call.block.span, call.block.body, name, self._as_written(node, at.goal.current))
            yield writing_default(
                at.goal, at.candidate(f"the default of {node.name}", place, span=default.span)
            )

    def _as_written(self, node: VariableNode, default: Value) -> Value:
        """A default before its variable's type converted it, so that a copy has 80 where it had 80."""
        expr = node.variable.default_expr
        written = expr and default.type.is_collection and self.evaluator.attempt(expr, Context())
        return written if written and is_same(written, default) else default

    def _input(self, at: WalkPosition, frame: Frame, node: VariableNode) -> Iterator[EditCandidate]:
        given = self.inputs.get(node.variable.name)
        if self._unit and not given:
            yield from self._unit.set_input(at, node.variable.name)
        elif (
            self._unit
            and given
            and given.is_from_environment
            and (walk := self._unit.follow_input(at, node.variable.name))
        ):
            yield from walk
            return
        expr = given.expr if given else node.variable.default_expr
        if expr is None:
            origin = given.origin if given and given.origin else "by the program that runs trueup"
            beside = ", beside a sensitive value" if origin.startswith("on ") else ""
            yield EditCandidate(at.trail, reason=f"{node.name} was given {origin}{beside}.", is_given=True)
            return
        candidates = self.follow(at.to(expr, context=Context()))
        text = expr.span.source.text
        if given and text.lstrip("\ufeff \t\r\n").startswith("{") and Document() not in at.goal.path[1:]:
            # JSON has no expressions, so the whole value can be patched and written back.
            whole = at.candidate("", JsonValue(expr.span, given.value)).edits
            candidates = (
                candidate._replace(edits=whole) if candidate.edits else candidate for candidate in candidates
            )
        yield from candidates

    def _output(self, at: WalkPosition, frame: Frame, node: ModuleNode) -> Iterator[EditCandidate]:
        instances = frame.children.get(node.expansion.call.name, {})
        key, goal = _instance_key(at.goal, instances)
        child = instances.get(key)
        output = child and goal.path and not goal.drops_here and child.module.outputs.get(str(goal.path[0]))
        if not child or not output:
            return iter([EditCandidate(at.trail, reason="The value is a module as a whole.")])
        at = replace(at, goal=goal.inward()).noting(output.name, output.output.block.header)
        # An output keeps its meaning. It is its reader that was pointed elsewhere.
        return (
            candidate._replace(edits=(), reason=f"The value comes from {candidate.reads[0]}.")
            if candidate.reads
            else candidate
            for candidate in self.follow(at.to(output.output.expr, context=Context.of_module(child)))
        )

    # Loops and their conditions.

    def _for(self, at: WalkPosition, node: tree.For) -> Iterator[EditCandidate]:
        at, goal = at.noting("a for expression"), at.goal
        key = key_of(goal.path[0], self.evaluator.value(node, at.context)) if goal.path else None
        turn = None if key is None or node.grouped else self.evaluator.turns(node, at.context).get(key)
        if turn and goal.drops_here:
            yield from self.follow(at.to(node.collection, Goal((turn.step,), verb=Verb.DROP)))
            if node.condition:
                yield from self.falsify(at.to(node.condition, context=turn.context))
        elif turn:
            yield from self.follow(at.to(node.value, goal.inward(), turn.context))
        elif source := source_goal(self.evaluator, at, node):
            yield from self.follow(at.to(node.collection, source))
        else:
            yield EditCandidate(
                at.trail, reason="No element of this loop's collection is known to give the live value."
            )

    def falsify(self, at: WalkPosition, wanted: Value = FALSE) -> Iterator[EditCandidate]:
        """Turn a condition off, or on if that is `wanted`."""
        return choices.follow_condition(self, at, wanted)

    # Functions that hand on a part of an argument unchanged.

    def _call(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        name = call.name.removeprefix("core::")
        at = at.noting(f"{name}()")
        follow = self._FUNCTIONS.get(name)
        if follow and call.arguments and (name == "merge" or not call.expand_last):
            candidates = follow(self, at, call)
            if first := next(candidates, None):
                return chain([first], candidates)
        return iter([EditCandidate(at.trail, reason=f"The value is computed by {name}().")])

    def _conversion(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        goal = at.goal.within(self.evaluator.value(call, at.context))
        if goal.path and isinstance(goal.path[0], Gap) and call.name.endswith("toset"):
            goal = replace(goal, path=(Gap(),))
        return self.follow(at.to(call.arguments[0], goal))

    def _element(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        items, index = (self.evaluator.value(argument, at.context) for argument in call.arguments)
        if (text := text_of(index)) and (count := len(parts(items))):
            yield from self.follow(at.to(call.arguments[0], at.goal.under(int(text) % count)))

    def _lookup(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        at = at.to(call, at.goal.within(self.evaluator.value(call, at.context)))
        source, key = (self.evaluator.value(argument, at.context) for argument in call.arguments[:2])
        yield from choices.follow_entry(self, at, *call.arguments[:2])
        if source.is_known and key.is_known and text_of(key) not in parts(source):
            for default in call.arguments[2:]:
                yield from self.follow(at.to(default))

    def _coalesce(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        return self._first(at, call, lambda value: not value.is_null and value.data != "")

    def _try(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        return self._first(at, call, lambda value: True)

    def _first(
        self, at: WalkPosition, call: tree.Call, is_taken: Callable[[Value], bool]
    ) -> Iterator[EditCandidate]:
        """The argument that was taken. Failing that, one before it can be made to give a value."""
        values = [self.evaluator.attempt(argument, at.context) for argument in call.arguments]
        taken = next((n for n, value in enumerate(values) if value and is_taken(value)), None)
        if taken is None or not (value := values[taken]) or not value.is_known:
            return
        goal, argument = at.goal.within(value), call.arguments[taken]
        candidates = self.follow(at.to(argument, goal))
        earlier = (
            candidate for skipped in call.arguments[:taken] for candidate in self.follow(at.to(skipped, goal))
        )
        if isinstance(argument, tree.Literal) and value.is_null:
            yield from chain(earlier, candidates)
        else:
            yield from with_overrides(candidates, earlier, of_names=True)

    def _merge(self, at: WalkPosition, call: tree.Call) -> Iterator[EditCandidate]:
        if not at.goal.path or not isinstance(at.goal.path[0], str | int):
            return
        key, operands = str(at.goal.path[0]), list(self._operands(at, call))
        holders = [n for n, (_, value) in enumerate(operands) if key in parts(value)]
        if at.goal.drops_here:
            yield from islice(together([self.follow(operands[n][0]) for n in reversed(holders)]), 1)
            return
        later = operands[holders[-1] + 1 :] if holders else operands
        insertions = (candidate for operand, _ in reversed(later) for candidate in self.follow(operand))
        overlay = [at.candidate("a new argument", Overlay(call.span, call))] if at.goal.sets_key_here else []
        if not holders:
            yield from chain(insertions, overlay)
            return
        holder = operands[holders[-1]][0]
        item = isinstance(holder.expr, tree.ObjectExpr) and self.evaluator.item(holder.expr, at.context, key)
        if item:
            own = Replacement(item[1].span, item[1], self.evaluator.value(item[1], at.context))
            overlay = [at.candidate("the key", own, at.goal.inward(), item[0].span)]
        if not (at.goal.sets_key_here and at.goal.is_map_key):
            yield from self.follow(holder)
            return
        candidates = list(islice(self.follow(holder), _CANDIDATES_OF_A_KEY))
        yield from candidates
        frame = at.context.frame
        if any(candidate.edits for candidate in candidates):
            yield from chain(insertions, overlay)
        elif (
            frame
            and frame.caller
            and not any(candidate.reads or candidate.is_given for candidate in candidates)
        ):
            # A module that merges its caller's map over a key that it computes invites an override.
            folder = posixpath.dirname(call.span.source.name)
            for candidate in insertions:
                if all(posixpath.dirname(edit.place.file) != folder for edit in candidate.edits):
                    yield candidate

    def _operands(self, at: WalkPosition, call: tree.Call) -> Iterator[tuple[WalkPosition, Value]]:
        for argument in call.arguments:
            value = self.evaluator.value(argument, at.context)
            # What the result holds says nothing of any one argument, but for the key that the goal is in.
            goal = replace(at.goal, seen=(None, *at.goal.seen[1:]))
            if call.expand_last and argument is call.arguments[-1]:
                yield from ((at.to(argument, goal.under(n)), item) for n, item in parts(value).items())
            else:
                yield at.to(argument, goal), value

    _FUNCTIONS: ClassVar[dict[str, Callable[[Tracer, WalkPosition, tree.Call], Iterator[EditCandidate]]]] = {
        "base64encode": texts.follow_base64encode,
        "chomp": texts.follow_trim,
        "coalesce": _coalesce,
        "compact": lists.follow_sifted,
        "concat": lists.follow_concat,
        "distinct": lists.follow_sifted,
        "element": _element,
        "file": texts.follow_file,
        "flatten": lists.follow_flatten,
        "jsondecode": texts.follow_decode,
        "jsonencode": texts.follow_encode,
        "lookup": _lookup,
        "merge": _merge,
        "replace": texts.follow_replace,
        "setsubtract": lists.follow_setsubtract,
        "setunion": lists.follow_sifted,
        "sort": lists.follow_sifted,
        "templatefile": texts.follow_templatefile,
        "tobool": _conversion,
        "tolist": _conversion,
        "tomap": _conversion,
        "tonumber": _conversion,
        "toset": _conversion,
        "tostring": _conversion,
        "trimspace": texts.follow_trim,
        "try": _try,
        "yamldecode": texts.follow_decode,
        "yamlencode": texts.follow_encode,
    }


def _instance_key(goal: Goal, keys: Iterable[Key]) -> tuple[Key, Goal]:
    if None in keys or not goal.path or not isinstance(key := goal.path[0], str | int):
        return None, goal
    return key, goal.inward()
