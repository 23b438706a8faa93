"""The references that cross from one root to the other, and the outputs that they become."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from trueup.base.diagnostics import Source, Span, TrueupError, error
from trueup.engine.graph.names import Referent
from trueup.engine.graph.nodes import ModuleNode, ResourceNode
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.syntax.references import children, subexpressions
from trueup.hcl.syntax.tree import Attribute, Expr, Reference, Step
from trueup.hcl.writing.splice import Edit
from trueup.hcl.writing.write import is_identifier, key_source, quote
from trueup.refactor.split.items import Inventory, Item, attributes_in, owner
from trueup.values.paths import children as parts_of
from trueup.values.paths import step_key
from trueup.values.types import Kind
from trueup.values.value import EPHEMERAL, SENSITIVE, Value


class Export(NamedTuple):
    name: str
    code: str
    """Its expression, in the root that has the objects."""
    value: Value
    is_declared: bool
    """Whether the root had this very output already."""
    is_by_key: bool
    """Whether the value is an object only because `for_each` makes one."""

    @property
    def is_partly_sensitive(self) -> bool:
        return bool(self.value.deep_marks and not self.value.marks)

    @property
    def stored(self) -> Value:
        return self.value.deeply_unmarked().marked(SENSITIVE * bool(self.value.deep_marks))

    @property
    def block(self) -> str:
        lines = (
            ["value     = " + self.code, "sensitive = true"]
            if self.value.deep_marks
            else ["value = " + self.code]
        )
        return "\n  ".join([f"output {quote(self.name)} {{", *lines]) + "\n}\n"


class Crossings:
    """Rewrites the reading root's references. Each output is as narrow as the reference allows."""

    def __init__(
        self,
        inventory: Inventory,
        reader: Collection[Item],
        writer: Collection[Item],
        name: str,
        scope: Scope,
    ) -> None:
        """`name` is the `terraform_remote_state`'s, and `scope` has the values that the state holds."""
        self.exports: dict[str, Export] = {}
        """By code."""
        self.edits: list[Edit] = []
        self._scope = scope
        self._source = f"data.terraform_remote_state.{name}"
        self._taken = {*inventory.module.outputs, *inventory.module.locals}
        self._outputs = {
            output.expr.span.text: output
            for name, output in inventory.module.outputs.items()
            if Item("output", name) in writer
            and not output.constraint
            and name not in inventory.module.locals
        }
        self._foreign = {
            _place(reference.span): referent
            for reference, referent in inventory.names.known.items()
            if owner(referent.node) not in reader
        }
        for entry, item in inventory.items.items():
            for attribute in attributes_in(entry) if item in reader else ():
                self._rewrite(attribute, item)

    def locals_block(self) -> str:
        """An output is sensitive whole or not at all, so these mark again just the parts that were."""
        lines = [
            f"  {each.name} = "
            + _marked(
                f"nonsensitive(sensitive({self._source}.outputs.{each.name}))", [each.value], each.is_by_key
            )
            for each in self.exports.values()
            if each.is_partly_sensitive
        ]
        note = "# Only parts of these outputs are sensitive, which a state can't record."
        return "\n".join([note, "locals {", *lines, "}\n"]) if lines else ""

    def _rewrite(self, attribute: Attribute, item: Item) -> None:
        parents = {child: each for each in subexpressions(attribute.expr) for child in children(each)}
        for expr in subexpressions(attribute.expr):
            referent = self._foreign.get(_place(expr.span)) if isinstance(expr, Reference) else None
            if not referent or not isinstance(expr, Reference):
                continue
            if item.kind != "local" and attribute.name == "replace_triggered_by":
                detail = (
                    f"{item} is replaced along with {owner(referent.node)}, which works only within one "
                    "root. Keep the two together, or trigger it from a terraform_data that holds the value."
                )
                raise error("replace_triggered_by crosses the split", detail, expr.span)
            if item.kind != "local" and attribute.name == "depends_on":
                self.edits.append(Edit(expr.span, self._source))
            else:
                self.edits += self._read(expr, referent, parents)

    def _read(self, reference: Reference, referent: Referent, parents: dict[Expr, Expr]) -> Iterator[Edit]:
        node, rest = referent.node, reference.steps[referent.steps :]
        assert isinstance(node, ResourceNode | ModuleNode), "only these belong to one root"
        repetition = (
            node.block.repetition if isinstance(node, ResourceNode) else node.expansion.call.repetition
        )
        whole, head = (
            str(owner(node)),
            reference.span._replace(end=reference.steps[referent.steps - 1].span.end),
        )
        parent = parents.get(reference)
        if not (repetition.count or repetition.for_each):
            if name := None if repetition.enabled else _name(rest):
                yield Edit(head.to(rest[0].span), self._export(f"{whole}.{name}", f"{whole}.{name}", head))
            else:
                yield Edit(head, self._export(whole, whole, head))
            return
        # The attribute of every instance is exported, so that a key that comes and goes needs no new output.
        steps = rest[1:] if rest else _steps_after(reference, parent, parents, bool(repetition.count))
        name, by_key = _name(steps), bool(repetition.for_each)
        if not name:
            yield Edit(head, self._export(whole, whole, head, by_key))
            return
        code = f"{{ for key, item in {whole} : key => item.{name} }}" if by_key else f"{whole}[*].{name}"
        text = self._export(code, f"{whole}.{name}", head, by_key)
        if not rest and isinstance(parent, tree.Splat) and len(steps) == 1:
            yield Edit(head.to(steps[0].span), text)
        else:
            yield from (Edit(head, text), Edit(steps[0].span, ""))

    def _export(self, code: str, title: str, span: Span, is_by_key: bool = False) -> str:
        """The expression that reads it."""
        if code not in self.exports:
            value = self._value(code, span)
            output = self._outputs.get(code)
            if output and output.sensitive == bool(value.deep_marks):
                self.exports[code] = Export(output.name, code, value, True, is_by_key)
            else:
                name = unused(re.sub(r"^module\.", "", title).replace(".", "_"), self._taken)
                self._taken.add(name)
                self.exports[code] = Export(name, code, value, False, is_by_key)
        export = self.exports[code]
        text = f"{self._source}.outputs.{export.name}"
        if export.is_partly_sensitive:
            return f"local.{export.name}"
        # Terraform drops the mark when it reads another state.
        return f"sensitive({text})" if export.value.marks else text

    def _value(self, code: str, span: Span) -> Value:
        try:
            value = evaluate(parse_expression(Source("the new output", code)), self._scope)
        except TrueupError as problem:
            fault = f"can't be worked out: {problem.diagnostics[0].detail}"
        else:
            if value.deep_marks & EPHEMERAL:
                fault = "is ephemeral, and so can't be stored. Keep the two together."
            elif not value.is_wholly_known:
                fault = 'has no value yet. Run "trueup apply" first.'
            else:
                return value
        raise error("A value can't cross the split", f"The other root needs {code}, which {fault}", span)


def unused(name: str, taken: Collection[str]) -> str:
    return next(each for n in count(1) if (each := name if n == 1 else f"{name}_{n}") not in taken)


def _place(span: Span) -> tuple[str, int]:
    return span.source.name, span.start


def _name(steps: Sequence[Step]) -> str | None:
    key = step_key(steps[0].key) if steps else None
    return key if isinstance(key, str) and is_identifier(key) else None


def _steps_after(
    reference: Reference, parent: Expr | None, parents: dict[Expr, Expr], is_counted: bool
) -> Sequence[Step]:
    """Those that follow `reference[key]` or `reference[*]`."""
    match parent:
        case tree.Index(source=source) if source is reference:
            outer = parents.get(parent)
            return outer.steps if isinstance(outer, tree.Traversal) else ()
        case tree.Splat(each=tree.Traversal(source=tree.SplatItem(), steps=steps)) if is_counted:
            return steps if parent.source is reference else ()
    return ()


def _marked(code: str, values: Sequence[Value], is_by_key: bool = False) -> str:
    """`code` with each part marked that is sensitive in any of the values that it may have."""
    values = [value for value in values if value.deep_marks]
    if not values:
        return code
    if any(value.marks for value in values):
        return f"sensitive({code})"
    kind = values[0].type.kind
    if kind is Kind.OBJECT and not is_by_key:
        names = sorted({name for value in values for name, part in value.data.items() if part.deep_marks})
        parts = [
            f"{key_source(name)} = "
            + _marked(
                f"{code}.{name}" if is_identifier(name) else f"{code}[{quote(name)}]",
                [value.data[name] for value in values if name in value.data],
            )
            for name in names
        ]
        return f"merge({code}, {{ {', '.join(parts)} }})"
    inner = _marked("item", [part for value in values for _, part in parts_of(value)])
    if values[0].type.is_keyed:
        loop = f"{{ for key, item in {code} : key => {inner} }}"
    else:
        loop = f"[for item in {code} : {inner}]"
    return {Kind.MAP: f"tomap({loop})", Kind.LIST: f"tolist({loop})"}.get(kind, loop)
