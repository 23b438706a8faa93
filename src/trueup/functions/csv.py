"""`csvdecode`, by RFC 4180. The standard library's reader would let stray quotes through."""

import re
from collections.abc import Iterator

from trueup.functions.declare import Family
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.types import DYNAMIC, STRING, object_type
from trueup.values.value import Value, list_of, object_of, string

family = Family()

_FIELD = re.compile(r'(?:"((?:[^"]++|"")*+)"|([^",\n]*+))(,|\n|\Z)')


def _records(source: str) -> Iterator[list[Value]]:
    text, at = source.replace("\r\n", "\n").removesuffix("\r"), 0
    fields: list[Value] = []
    while at < len(text) or fields:
        match = _FIELD.match(text, at)
        if not match:
            line = text.count("\n", 0, at) + 1
            raise FunctionError(f"CSV parse error on line {line}: a quote is misplaced or not closed", 0)
        at = match.end()
        if match[0] == "\n" and not fields:
            continue
        fields.append(string(match[2] if match[1] is None else match[1].replace('""', '"')))
        if match[3] != ",":
            yield fields
            fields = []


@family.function(DYNAMIC, str=STRING)
def csvdecode(text: Value) -> Value:
    records = _records(text.data)
    names = [name.data for name in next(records, [])]
    if not names:
        raise FunctionError("missing header line", 0)
    if len(set(names)) < len(names):
        raise FunctionError("two columns have the same name", 0)
    rows = []
    for number, record in enumerate(records, 1):
        if len(record) != len(names):
            raise FunctionError(f"row {number} has {len(record)} fields, but the header has {len(names)}", 0)
        rows.append(object_of(dict(zip(names, record, strict=True))))
    return list_of(object_type(dict.fromkeys(names, STRING)), rows)
