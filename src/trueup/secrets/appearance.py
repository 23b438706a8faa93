"""Secrets that nothing marks, told by their names and their shapes."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

_SECRET_NAME = re.compile(
    r"(^|_)(password|passwd|passphrase|secret|(auth|api|access|bearer|session|github|vault)_?token|token"
    r"|(secret|secret_access|private|api)_?key(_pem)?|secret_(string|data))(_wo)?$"
)
_SUSPECT_NAME = re.compile(
    r"(^|_)(pass|pw|pwd|credentials?|(encryption|signing|license|master|app|auth)_?key"
    r"|secret_key_base)$|(password|passwd|secret|token)(_?\d+|_value|_hash|_b64|_base64)?$"
)
_NOT_SECRET_NAME = re.compile(
    r"(^|_)(client|creation|idempotency|next|continuation)_token$|^secret$|proxy_pass$|^(old)?pwd$"
)
_NAMES_A_SECRET = re.compile(r"(^|_)(existing|pull|tls)_secret$")
_SHAPES = {
    "an AWS access key": r"\b(AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----\s+[A-Za-z0-9+/][\w+/=:,\s-]{19,}",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a JSON Web Token": r"\beyJ[\w-]{10,500}\.eyJ[\w-]{10,}\.[\w-]{16,}",
    "a Slack token": r"\bxox[abprs]-[0-9]{8,}-[\w-]*",
    "a URL with a password": r"\w://[^\s:/@]{0,200}:(?P<password>[^\s/@$<{%*][^\s/@]{2,199})@\w",
}
_SHAPE = re.compile("|".join(f"(?P<shape{index}>{shape})" for index, shape in enumerate(_SHAPES.values())))
_SHAPE_PIECES = (
    "AKIA",
    "ASIA",
    "-----BEGIN ",
    *(f"gh{kind}_" for kind in "pousr"),
    "github_pat_",
    "glpat-",
    ".eyJ",
    "xox",
    "://",
)
"""Each shape has one of these in it. Finding them is far quicker than trying the shapes at every place."""
_STAND_IN = re.compile(
    r"(?i:true|false|none|null|enabled|disabled|required|optional|(second|minute|hour|day)s|test|testing"
    r"|(mock|fake|dummy|placeholder).*|x+|\*+)|(arn:|https?://|projects/|\.{0,2}/|~/|\$[{.]|\{\{).*|<.*>"
)
_COMPUTED = re.compile(r"\$\(.*|\$[A-Z_]+|[0-9]|yes|no|on|off|[{\[|>]-?")
_RANDOM = re.compile(r"(?=.*[A-Z])(?=.*[0-9])[A-Za-z0-9+/=]{20,200}")
"""A key in base64, which may begin as a path does."""
_PLAIN_NAME = re.compile(r"[a-z]+([-_.][a-z]+)*|[0-9]{1,3}")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{2,80})["']?[ \t]*(?:=|:(?=[ \t"']))[ \t]*(?=("[^"\n]+"|'[^'\n]+'|\S{1,500}))"""
)
_IDENTIFIER = re.compile(
    r"arn:aws\S+|(vpc|subnet|sg|ami|i|igw|nat|rtb|eni|vol|snap|lt|tgw|vpce|eipalloc)-[0-9a-f]{8}([0-9a-f]{9})?"
    r"|[a-z]{2}(-gov)?-[a-z]{4,9}-[0-9][a-z]?|\d{4}-\d\d-\d\d|-----(BEGIN|END) [A-Z ]+-----"
)
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_SHORTEST_PIECE = 6
LABELS = ("name", "key", "Name", "Key")
"""The attributes that say what the `value` beside them is, as in a container's environment."""


def is_secret_name(name: str) -> bool:
    """Whether a name all but says that its value is a secret."""
    return _is_named(name, _SECRET_NAME)


@lru_cache(maxsize=4096)  # The objects of a type have the same keys.
def is_suspect_name(name: str) -> bool:
    """Wider than `is_secret_name`, for where hiding too much does less harm than showing."""
    return name in ("SECRET", "Authorization") or (
        not _is_named(name, _NAMES_A_SECRET) and (is_secret_name(name) or _is_named(name, _SUSPECT_NAME))
    )


def is_stand_in(text: str) -> bool:
    """Whether it is a setting, a stand-in for a local mock, or the place where the secret is kept."""
    return not text.strip() or bool(_STAND_IN.fullmatch(text))


def is_plain_name(text: str) -> bool:
    """Whether it reads as a name that a person chose, such as "team-payments"."""
    return bool(_PLAIN_NAME.fullmatch(text))


def is_identifier(text: str) -> bool:
    """Whether it only names something, such as a VPC's ID that was stored in a parameter."""
    return bool(_IDENTIFIER.fullmatch(text))


def secret_shape(text: str) -> str | None:
    """What kind of secret the text has in it, such as "a private key"."""
    # In code, these characters make a password a template's placeholder.
    shape = next((one for one in _shapes_in(text) if set(one["password"] or "").isdisjoint("$<{%*")), None)
    return list(_SHAPES)[int(str(shape.lastgroup).removeprefix("shape"))] if shape else None


def suspects(data: Any, is_named: bool = False) -> Iterator[str]:
    """The texts in plain data that look like secrets. `is_named` says that the data's own name does."""
    if isinstance(data, dict):
        is_labelled = any(isinstance(data.get(key), str) and is_suspect_name(data[key]) for key in LABELS)
        for key, item in data.items():
            if data.get("kind") == "Secret" and key in ("data", "stringData"):
                yield from (text for whole in strings_in(item) for text in (whole, _decoded(whole)) if text)
            else:
                yield from suspects(item, is_suspect_name(key) or (is_labelled and key.lower() == "value"))
    elif isinstance(data, list):
        for before, item in zip([None, *data], data, strict=False):
            is_flagged = isinstance(before, str) and before.startswith("--") and is_suspect_name(before)
            yield from suspects(item, is_named or is_flagged)
    elif isinstance(data, str):
        if is_named and _could_be_secret(data):
            yield data
        yield from _suspects_in_text(data)
    elif is_named and type(data) is int and data > 999:
        yield str(data)


def pieces(secret: str) -> Iterator[str]:
    """The lines of a secret, what its base64 says and the strings of its JSON. Each may be shown alone."""
    parts = [*map(str.strip, f"{secret}\n{_decoded(secret)}".splitlines()), *strings_in(_document(secret))]
    return (part for part in parts if len(part) >= _SHORTEST_PIECE and not is_identifier(part))


def strings_in(data: Any) -> Iterator[str]:
    """The strings and numbers in plain data, without its keys."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from strings_in(item)
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _is_named(name: str, pattern: re.Pattern[str]) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    return bool(pattern.search(name)) and not _NOT_SECRET_NAME.search(name)


def _could_be_secret(text: str) -> bool:
    return bool(_RANDOM.fullmatch(text)) or not (is_stand_in(text) or _COMPUTED.fullmatch(text))


def _shapes_in(text: str) -> Iterator[re.Match[str]]:
    return _SHAPE.finditer(text if any(piece in text for piece in _SHAPE_PIECES) else "")


def _suspects_in_text(text: str) -> Iterator[str]:
    if (document := _document(text)) is not None:
        yield from suspects(document)
        return
    yield from (shape["password"] or shape[0] for shape in _shapes_in(text))
    for name, written in _ASSIGNMENT.findall(text):
        if is_suspect_name(name) and _could_be_secret(value := written.rstrip(",;").strip("\"'")):
            yield value
    if len(text) >= 16 and (decoded := _decoded(text)):
        yield from _suspects_in_text(decoded)


def _document(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    return None


def _decoded(text: str) -> str:
    """The text that this is the base64 of, or else nothing."""
    with suppress(ValueError):
        return b64decode(text).decode() if _BASE64.fullmatch(text) else ""
    return ""
