"""Rewrites a Terragrunt file so that rendering it reaches nothing outside, and tells more.

Some values come from outside the files: a dependency's outputs, and the functions that run a program or need
credentials. An expression that uses one is replaced by a *mark*: a digest of its text and of
the values of all else that it uses. So two marks are equal only if the two real values would be.

That holds only where nothing goes on to compute with the mark. A file with a mark elsewhere, as in `locals`,
is *untrue*, and so is the rendering of each unit that may read it.

What `render` would not show is put in `generate` blocks, called *probes*, since those pass through an include
and through `read_terragrunt_config`. Nothing is generated from them, because nothing is run.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from trueup.base.diagnostics import Source, Span
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.references import children, expressions_in, references, subexpressions
from trueup.hcl.syntax.tree import Expr, NativeBody
from trueup.hcl.writing.splice import Edit, apply_edits

MARK = "trueup-unknown-"
PROBE = "trueup-probe:"
UNIT_PROBE = f"{PROBE}unit"

_FROM_OUTSIDE = ("run_cmd", "sops_decrypt_file", "get_aws_", "get_working_dir")
_ROLE = "iam_role", "iam_web_identity_token"
_PARTS = {
    *("locals", "inputs", "include", "dependency", "dependencies", "terraform", "remote_state", "generate"),
    *("feature", "exclude", "errors", "prevent_destroy", "download_dir", "terraform_binary", *_ROLE),
}
_FOR_PATHS = {
    "find_in_parent_folders",
    "get_env",
    "get_original_terragrunt_dir",
    "get_parent_terragrunt_dir",
    "get_path_from_repo_root",
    "get_path_to_repo_root",
    "get_repo_root",
    "get_terragrunt_dir",
    "mark_as_read",
    "path_relative_from_include",
    "path_relative_to_include",
    "read_terragrunt_config",
    "read_tfvars_file",
}


@dataclass(frozen=True)
class Seal:
    mirror: Path
    is_for_own_unit: bool
    """If so its programs may run, and each probe holds its file's locals, calls and dependencies."""
    inputs_are_read: bool = False
    """Whether some file computes with another's inputs."""

    def text(self, source: Source, path: Path, is_unit: bool) -> tuple[str, bool]:
        """The text for the mirror, and whether it is untrue. It raises if the file doesn't parse."""
        body = parse_body(source)
        if not is_unit and _PARTS.isdisjoint([*body.attributes, *(block.type for block in body.blocks)]):
            return source.text, False  # Such as a Vault policy, which a unit may read as text.
        edits, untrue, hidden = list[Edit](), list[Edit](), list[Expr]()
        for name, attribute in body.attributes.items():
            if name in _ROLE:
                edits.append(Edit(attribute.span, ""))
                hidden.append(attribute.expr)
            elif name == "inputs" and self.inputs_are_read and not is_unit:
                untrue += self._marked_within(attribute.expr)
            else:
                edits += self._marked(attribute.expr, is_map=name == "inputs")
        for block in body.blocks:
            if block.type in ("dependency", "dependencies"):
                edits.append(Edit(block.span, ""))
                hidden += expressions_in(block.body)
            elif block.type in ("locals", "include", "feature"):
                untrue += (edit for expr in expressions_in(block.body) for edit in self._marked_within(expr))
            else:
                edits += (edit for expr in expressions_in(block.body) for edit in self._marked(expr))
        facts = {"hidden": f"[{', '.join(map(self._mark, hidden))}]"}
        if self.is_for_own_unit:
            facts |= self._values(body)
        contents = "".join(f"{name} = {code}\n" for name, code in facts.items())
        probes = _probe(probe_name(path), f"jsonencode({{\n{contents}}})")
        probes += _probe(UNIT_PROBE, "get_terragrunt_dir()") if is_unit else ""
        return apply_edits(source, [*edits, *untrue]) + probes, bool(untrue)

    def _is_outside(self, expr: Expr) -> bool:
        """Whether this very node takes a value from outside."""
        if isinstance(expr, tree.Call):
            # When all units are rendered at once, the "original" folder is the top and not the unit's.
            names = *_FROM_OUTSIDE, "get_original_terragrunt_dir"
            return not self.is_for_own_unit and expr.name.startswith(names)
        steps = expr.steps if isinstance(expr, tree.Reference | tree.Traversal) else ()
        is_read = any(step.key == "dependency" for step in steps if isinstance(step.key, str))
        return is_read or (isinstance(expr, tree.Reference) and expr.root == "dependency")

    def _uses_outside(self, expr: Expr) -> bool:
        return any(map(self._is_outside, subexpressions(expr)))

    def _marked(self, expr: Expr, is_map: bool = False) -> Iterator[Edit]:
        """Put marks in an expression, as far in as its parts are only passed on."""
        if not self._uses_outside(expr):
            return
        if isinstance(expr, tree.ObjectExpr) and not any(self._uses_outside(key) for key, _ in expr.items):
            yield from (edit for _, value in expr.items for edit in self._marked(value))
        elif isinstance(expr, tree.TupleExpr):
            yield from (edit for item in expr.items for edit in self._marked(item))
        elif isinstance(expr, tree.Template) and "%{" not in expr.span.text:
            inner = (part.inner if isinstance(part, tree.Interpolation) else part for part in expr.parts)
            yield from (_swap(part, self._mark(part)) for part in inner if self._uses_outside(part))
        elif isinstance(expr, tree.Call) and expr.name == "merge" and not expr.expand_last:
            yield from (edit for argument in expr.arguments for edit in self._marked(argument, is_map=True))
        else:
            yield _swap(expr, f"{{ ({self._mark(expr)}) = true }}" if is_map else self._mark(expr))

    def _mark(self, expr: Expr) -> str:
        calls = (part for part in subexpressions(expr) if isinstance(part, tree.Call))
        used = [part for part in (*references(expr), *calls) if not self._uses_outside(part)]
        values = "".join(f"try({part.span.text}\n, null),\n" for part in used if not _runs_a_program(part))
        digest = hashlib.sha256(expr.span.text.encode()).hexdigest()
        # Each mirror lies in another folder, which must not show in the mark.
        facts = f'replace(jsonencode(["{digest}", {values}]), {_quoted(str(self.mirror))}, "")'
        return f'join("", ["{MARK}", sha256({facts})])'

    def _marked_within(self, expr: Expr) -> Iterator[Edit]:
        """Put marks in an expression that computes with them."""
        if self._is_outside(expr):
            yield _swap(expr, self._mark(expr))
        else:
            yield from (edit for child in children(expr) for edit in self._marked_within(child))

    def _values(self, body: NativeBody) -> dict[str, str]:
        calls = "".join(
            f'"{part.span.start}" = try({part.span.text}\n, null)\n'
            for expr in expressions_in(body)
            for part in subexpressions(expr)
            if isinstance(part, tree.Call) and part.name in _FOR_PATHS
            if not (self._uses_outside(part) or _runs_a_program(part))
        )
        names = {name: f"try({name}, null)" for name in ("local", "include", "feature", "values")}
        return {**names, "calls": f"{{\n{calls}}}", "dependencies": f"[{''.join(self._config_paths(body))}]"}

    def _config_paths(self, body: NativeBody) -> Iterator[str]:
        """Where each dependency is, as an element of a list. It is null if only a program could tell."""
        for block in body.blocks:
            if block.type == "dependency" and (path := block.body.content({})[0].get("config_path")):
                is_plain = not (self._uses_outside(path.expr) or _runs_a_program(path.expr))
                yield f"try({path.expr.span.text if is_plain else 'null'}\n, null),\n"


def probe_name(path: Path) -> str:
    return PROBE + hashlib.sha256(bytes(path)).hexdigest()[:16]


def _probe(name: str, contents: str) -> str:
    return f'\ngenerate "{name}" {{\npath = "{name}"\nif_exists = "skip"\ncontents = {contents}\n}}\n'


def _swap(expr: Expr, code: str) -> Edit:
    """The span of a heredoc takes in the newline that ends its line."""
    return Edit(Span(expr.span.source, expr.span.start, expr.span.start + len(expr.span.text.rstrip())), code)


def _quoted(text: str) -> str:
    return (
        '"'
        + "".join(char if char.isalnum() or char in "/-_." else f"\\U{ord(char):08x}" for char in text)
        + '"'
    )


def _runs_a_program(expr: Expr) -> bool:
    """Such a call may lie in a branch that is not taken, so no probe may make it."""
    calls = (part for part in subexpressions(expr) if isinstance(part, tree.Call))
    return any(call.name.startswith(_FROM_OUTSIDE) for call in calls)
