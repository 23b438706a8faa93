"""Parses a text once for all the checks of an edit. They share the tree, so none may change it."""

from functools import lru_cache

from trueup.base.diagnostics import Source
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import NativeBody

_TEXTS_KEPT = 32


@lru_cache(maxsize=_TEXTS_KEPT)
def draft_source(name: str, text: str) -> Source:
    """One source for equal names and texts, since sources are told apart by identity."""
    return Source(name, text)


@lru_cache(maxsize=_TEXTS_KEPT)
def parse_shared(source: Source) -> NativeBody:
    return parse_body(source)


def parse_draft(name: str, text: str) -> NativeBody:
    return parse_shared(draft_source(name, text))
