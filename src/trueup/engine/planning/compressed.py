"""Keeping a stored `base64gzip` result that unzips to the same text as the new one.

The bytes depend on the Go release that built a tool, and OpenTofu 1.13 gives others than its predecessors.
They mostly feed a server's user data, so a plan after a change of tool would replace the server for nothing.
"""

from __future__ import annotations

import re
import zlib
from base64 import b64decode
from collections.abc import Iterable, Iterator
from hashlib import sha256

from trueup.base.diagnostics import Diagnostic, Severity
from trueup.hcl.syntax.limits import MAX_TEXT
from trueup.values.paths import Path, find, path_text, transform, walk
from trueup.values.types import STRING
from trueup.values.value import Value

# Go's gzip header, which has no name and no time. An archive that some other program made has another.
_HEADER = "H4sIAAAAAAAA/"
_COMPRESSED = re.compile(re.escape(_HEADER) + "[A-Za-z0-9+/]+={0,2}")
_DIGEST = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def with_stored_compression(prior: Value, config: Value) -> Value:
    """The configuration, with the object's own string for each that differs only in its compression."""
    written = set(_compressed_strings(config))
    stored = set(_compressed_strings(prior)) if written else set()
    if not (stored and written - stored):
        return config
    by_content = {_content(text): text for text in sorted(stored)}
    kept = {text: old for text in written - stored if (old := by_content.get(_content(text)))}

    def keep(part: Value) -> Value:
        return Value(STRING, kept[part.data]) if part.type is STRING and part.data in kept else part

    return transform(config, keep) if kept else config


def doubts_of_digests(prior: Value, config: Value, replacing: Iterable[Path]) -> Iterator[Diagnostic]:
    """Warnings where the provider stores only a digest, from which the old text can't be had."""
    for path in replacing:
        old, new = find(prior, path), find(config, path)
        is_digest = old and old.type is STRING and old.is_present and _DIGEST.fullmatch(old.data)
        if is_digest and new and any(_compressed_strings(new)):
            detail = (
                f"{path_text(path).lstrip('.')} is compressed, and the provider stores only its digest. "
                "OpenTofu 1.13 compresses the same text to other bytes than trueup does, so if that made "
                "this object, the text may not have changed. To keep the object, list it in ignore_changes."
            )
            yield Diagnostic(
                Severity.WARNING, "Compression alone may cause this replacement", detail, path=path
            )


def _compressed_strings(value: Value) -> Iterator[str]:
    for _, part in walk(value, lambda holder: holder.is_present):
        if part.type is STRING and part.is_present and _HEADER in part.data:
            yield part.data


def _content(text: str) -> tuple[object, ...]:
    """What a string says once unzipped. It may be a larger text, such as JSON, around the compressed one."""
    return *_COMPRESSED.split(text), *map(_unzipped_digest, _COMPRESSED.findall(text))


def _unzipped_digest(encoded: str) -> bytes | str:
    """What can't be unzipped whole is equal only to itself."""
    unzip = zlib.decompressobj(wbits=31)
    try:
        data = unzip.decompress(b64decode(encoded), MAX_TEXT)
    except (ValueError, zlib.error):
        return encoded
    return sha256(data).digest() if unzip.eof and not unzip.unused_data else encoded
