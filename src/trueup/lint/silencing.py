"""Comments that silence a finding: `# trueup:ignore RULE`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from trueup.base.diagnostics import Diagnostic, Source, suggestion, warning
from trueup.config.model import Module
from trueup.lint.findings import Finding, Rule

_NAMES = [rule.value for rule in Rule]
_COMMENT = re.compile(r"(?:#|//|/\*)[ \t]*trueup:ignore\b[ \t]*([\w-]*(?:[ \t]*,[ \t]*[\w-]+)*)")


class Silences:
    """A comment covers its own line, or the next line of code if it stands alone. On a block's first line, it
    covers the block."""

    def __init__(self, module: Module, sources: Iterable[Source], warn: Callable[[Diagnostic], None]) -> None:
        self._rules: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for source in sources:
            self._read(source, warn)
        owners = (module.resources, module.calls, module.variables, module.outputs, module.providers)
        spans = [each.block.span for owner in owners for each in owner.values()]
        spans += [local.span for local in module.locals.values()]
        spans += [module.backend.block.span] if module.backend else []
        for span in spans:
            if rules := self._rules.get((span.source.name, span.line)):
                for line in range(span.line + 1, span.source.position(span.end)[0] + 1):
                    self._rules[span.source.name, line] |= rules

    def _read(self, source: Source, warn: Callable[[Diagnostic], None]) -> None:
        waiting: set[str] = set()
        for number, text in enumerate(source.text.split("\n") if "trueup:" in source.text else (), 1):
            if found := _COMMENT.search(text):
                names = {name.strip() for name in found[1].split(",")}
                waiting |= names
                for name in sorted(names - set(_NAMES)):
                    # A snippet would show the line, which may be silenced because it holds a secret.
                    detail = f'{source.name}:{number}: There is no rule "{name}".{suggestion(name, _NAMES)}'
                    warn(warning("Unknown lint rule", f"{detail} The rules are {', '.join(_NAMES)}."))
            if waiting and not text.lstrip("\ufeff \t").startswith(("#", "//", "/*")):
                self._rules[source.name, number], waiting = waiting, set()

    def covers(self, finding: Finding) -> bool:
        return finding.rule in self._rules.get((finding.span.source.name, finding.span.line), ())
