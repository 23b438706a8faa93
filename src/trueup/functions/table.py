"""The built-in functions by name. A family's module is imported when one of its functions is first used."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module

from trueup.functions.context import FunctionContext
from trueup.hcl.evaluation.scope import Function

__all__ = ["FunctionContext", "functions", "needs_context"]

_FAMILIES = {
    "assumptions": "assumeequal assumelistlength assumelistlengthmax assumelistlengthmin assumemaplength"
    " assumemaplengthmax assumemaplengthmin assumenotnull assumesetlength assumesetlengthmax"
    " assumesetlengthmin assumestringprefix",
    "conversion": "can convert tobool tolist tomap tonumber toset tostring try",
    "crypto": "base64sha256 base64sha512 md5 rsadecrypt sha1 sha256 sha512 uuidv5",
    "csv": "csvdecode",
    "encoding": "base64decode base64encode base64gunzip base64gzip jsondecode jsonencode"
    " textdecodebase64 textencodebase64 urldecode urlencode",
    "files": "abspath basename dirname file filebase64 filebase64sha256 filebase64sha512 fileexists"
    " filemd5 fileset filesha1 filesha256 filesha512 pathexpand",
    "formatting": "format formatlist",
    "impure": "bcrypt plantimestamp timestamp uuid",
    "lists": "chunklist coalescelist compact concat distinct element flatten matchkeys reverse slice sort",
    "maps": "keys lookup merge transpose values zipmap",
    "marks": "ephemeralasnull issensitive nonsensitive sensitive",
    "network": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "numeric": "abs ceil floor log max min parseint pow range signum sum",
    "patterns": "regex regexall replace",
    "queries": "alltrue anytrue coalesce contains index length one",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": "chomp endswith indent join lower split startswith strcontains strrev substr title trim"
    " trimprefix trimspace trimsuffix upper",
    "templates": "templatefile templatestring",
    "times": "formatdate timeadd timecmp",
    "yaml": "yamldecode yamlencode",
}
_FAMILY_OF = {
    prefix + name: family
    for family, names in _FAMILIES.items()
    for name in names.split()
    for prefix in ("", "core::")
}


def needs_context(name: str) -> bool:
    """Whether a function's result may depend on more than its arguments, such as files or the time."""
    return _FAMILY_OF.get(name) in ("files", "impure", "templates")


class _Table(Mapping[str, Function]):
    def __init__(self, context: FunctionContext) -> None:
        self._context = context
        self._built: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        found = self._built.get(name)
        if found is None:
            family = import_module(f"trueup.functions.{_FAMILY_OF[name]}").family
            found = self._built[name] = family.builders[name.removeprefix("core::")](self._context)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(_FAMILY_OF)

    def __len__(self) -> int:
        return len(_FAMILY_OF)


def functions(context: FunctionContext) -> Mapping[str, Function]:
    table = _Table(context)
    if context.template_functions is None:
        context.template_functions = table
    return table
