"""The ciphers that a root module's `encryption` block and `TF_ENCRYPTION` ask for."""

from __future__ import annotations

from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, Source, TrueupError
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Block, Body
from trueup.state.encryption.cipher import Encryption

_VARIABLE = "TF_ENCRYPTION"


def load_encryption(block: Block | None, scope: Scope | None, workdir: Workdir) -> Encryption:
    text = workdir.env.get(_VARIABLE, "").strip()
    if block is None and not text:
        return Encryption()
    from trueup.state.encryption.targets import encryption_for

    try:
        bodies = [body for body in (block and block.body, _parse(text) if text else None) if body]
        return encryption_for(bodies, scope, workdir)
    except TrueupError as problem:
        raise TrueupError(map(_discreet, problem.diagnostics)) from None


def _parse(text: str) -> Body:
    from trueup.hcl.syntax.json import parse_json_body
    from trueup.hcl.syntax.parser import parse_body

    return (parse_json_body if text.startswith("{") else parse_body)(Source(_VARIABLE, text))


def _discreet(found: Diagnostic) -> Diagnostic:
    """Without the values and the environment's text that are usually shown, since they hold keys."""
    if found.span and found.span.source.name == _VARIABLE:
        found = replace(found, span=None, detail=f"In {_VARIABLE}, line {found.span.line}: {found.detail}")
    return replace(found, values=())
