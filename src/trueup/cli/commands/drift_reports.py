"""The reports of drift that flags ask for, of one root or of a stack."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trueup.cli.flags import Arguments, option, switch
from trueup.cli.terminal import Terminal

if TYPE_CHECKING:
    from trueup.drift.reports.overview import Reports

HTML = option("html", "FILE", "Also write the report as one self-contained page.")
ALL = switch("all", "Also list what is ignored or settled.")


def write_reports(terminal: Terminal, args: Arguments, reports: Reports) -> None:
    """The comment and the page, if they were asked for."""
    if args["markdown"]:
        from trueup.drift.reports.markdown import drift_markdown

        terminal.write(drift_markdown(reports))
    if args["html"]:
        write_page(terminal, args["html"], reports)
        terminal.notice(f"Wrote the report to {args['html']}.")


def write_page(terminal: Terminal, name: str, reports: Reports) -> None:
    from trueup.drift.reports.page import drift_page

    terminal.write_file(name, drift_page(reports), "page")
