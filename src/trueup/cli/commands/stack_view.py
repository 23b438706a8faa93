"""What the stack commands share: the stack that the command line describes, and how its roots are shown."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Severity, error
from trueup.cli.flags import Arguments, UsageError
from trueup.cli.options import shared_request
from trueup.cli.terminal import Terminal
from trueup.render.diagnostics import diagnostics_text
from trueup.render.style import Ink, counted, one_line
from trueup.repository.environments import Environment, LeftOut, find_layout, named_environments
from trueup.repository.project import Checkout
from trueup.run.edit_record import recover_edit
from trueup.stacks.jobs import Outcome, Request, Workers
from trueup.stacks.processes import Processes
from trueup.stacks.report import left_out_text, summary_text
from trueup.stacks.stack import Results, Stack

_OWN_VARIABLE_FILES = """\
If each environment of a root has its own variable file, list them in a trueup.hcl in the root's folder:

  environment "prod" {
    workspace = "prod"
    var_files = ["prod.tfvars"]
  }"""


class StackView:
    """Unless it `narrates`, standard output is kept for a document, and the rest goes to standard error."""

    def __init__(self, terminal: Terminal, narrates: bool) -> None:
        self._terminal = terminal
        self._narrates = terminal.narrates = narrates
        self._stream = sys.stdout if narrates else sys.stderr
        self._warned: set[tuple[str, str]] = set()
        self.left_out: list[LeftOut] = []
        """The folders with code that are no roots, once the stack is open."""

    def progress(self, name: str, lines: str) -> None:
        prefix = self._terminal.style.paint(f"[{one_line(name)}]", Ink.CYAN)
        self._terminal.write("".join(f"{prefix} {line}\n" for line in lines.splitlines()), self._stream)

    def finished(self, name: str, outcome: Outcome) -> None:
        style = self._terminal.style
        heading = "\n" + style.paint(f"── {one_line(name)} ".ljust(style.width - 1, "─"), Ink.BOLD, Ink.CYAN)
        text = outcome.text if self._narrates else ""
        warnings = [each for each in outcome.diagnostics if self._is_new_warning(name, each)]
        text += diagnostics_text(warnings, style)
        if text:
            self._terminal.write(f"{heading}\n{text}\n", self._stream)
        if outcome.errors:
            self._terminal.write(f"{heading}\n{diagnostics_text(outcome.errors, style)}", sys.stderr)

    def summarize(self, results: Results, describe: Callable[[Outcome], str]) -> None:
        self._terminal.report()
        if results:
            self._terminal.write(summary_text(results, describe, self._terminal.style), self._stream)
        codes = {problem.code for result in results.values() for problem in result.outcome.errors}
        if DiagnosticCode.VARIABLE_NOT_SET in codes:
            self._terminal.write(f"\n{self._terminal.style.wrap(_OWN_VARIABLE_FILES)}\n", sys.stderr)

    def _is_new_warning(self, name: str, diagnostic: Diagnostic) -> bool:
        """An apply plans again, and would repeat what its plan said."""
        key = name, str(diagnostic)
        is_new = diagnostic.severity is Severity.WARNING and key not in self._warned
        self._warned.add(key)
        return is_new


def stack_request(terminal: Terminal, args: Arguments) -> Request:
    if not all("=" in text for text in args["var"]):
        # The text is left out, since it may be a secret that lost its name.
        raise UsageError('-var takes a name, an equals sign and a value, like -var="size=large".')
    if args.get("minimal-refresh") and not args["refresh"]:
        raise UsageError("Give -minimal-refresh or -refresh=false, not both.")
    return Request(
        for_roots=shared_request(args),
        backend_config=tuple(args["backend-config"]),
        destroy=args.get("destroy", False),
        refresh=args.get("refresh", True),
        minimal_refresh=args.get("minimal-refresh", False),
        markdown=args.get("markdown", False),
        unmanaged=bool(args.get("unmanaged") or args.get("unmanaged-type")),
        unmanaged_types=tuple(args.get("unmanaged-type", ())),
        everything=args.get("all", False),
        style=terminal.style,
    )


@asynccontextmanager
async def open_stack(
    terminal: Terminal,
    args: Arguments,
    request: Request,
    view: StackView,
    saved: Sequence[Environment] | None = None,
    mentions_doubts: bool = True,
) -> AsyncIterator[Stack]:
    """With its workers running, and its roots in order unless they are those of a `saved` plan."""
    top, ref, changes = terminal.workdir, args.get("changed-since"), None
    if top.named and top.named != top.root:
        # Each root finds there the links that led here, and so the settings above those links.
        top = replace(top, env={**top.env, "PWD": str(top.named)})
    async with AsyncExitStack() as cleanup:
        workers: Workers | None = None
        if args.get("scheduler") is None:
            # They start up while the folders are searched.
            workers = cleanup.enter_context(Processes(Checkout(top.root, top.env), args["jobs"]))
        with terminal.waiting():
            recover_edit(top.root, terminal.warn)
            units, view.left_out = (
                find_layout(top, request.workspace, request.commands) if saved is None else (list(saved), [])
            )
            if not units and saved is None:
                where = f' with the workspace "{request.workspace}"' if request.workspace else ""
                detail = f"There is no root{where} in or under this folder. Change to the right one."
                raise error("No roots", f"{detail}\n{left_out_text(view.left_out)}".rstrip())
            units = named_environments(units, args["environment"])
            if ref is not None:
                from trueup.stacks.changed import Changes

                changes = Changes(top, ref)
        if workers is None:
            from trueup.stacks.cluster import connect

            cluster = connect(args["scheduler"], top, units, request, args["jobs"], terminal.warn)
            workers = await cleanup.enter_async_context(cluster)
        stack = Stack(request, workers, view, terminal.stop)
        if saved is None:
            await stack.load(units)
            called = sorted({unit.folder for unit in units if unit.name not in stack.units})
            view.left_out += [LeftOut(folder, "module", "a root calls it as a module") for folder in called]
        if mentions_doubts and (count := sum(folder.kind == "unproven" for folder in view.left_out)):
            folders = counted(count, "folder")
            terminal.notice(f'Left out {folders} with no sign of being a root. "trueup stack list" says why.')
        if changes:
            stack.select(changes.touched(stack.units.values(), request.var_files))
            terminal.report(changes.abandoned())
            if not stack.order.after:
                terminal.notice(f"No root has changed since {one_line(str(ref))}.")
        yield stack
