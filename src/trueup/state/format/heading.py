"""What a server is told about a state, read from its bytes whether or not they are encrypted."""

from typing import Any

import msgspec


class Output(msgspec.Struct):
    value: msgspec.Raw = msgspec.Raw(b"null")
    type: Any = None
    sensitive: bool = False


class Heading(msgspec.Struct):
    serial: int = 0
    lineage: str = ""
    outputs: dict[str, Output] | None = None
    """None if the state is encrypted."""


def read_heading(data: bytes) -> Heading:
    try:
        return msgspec.json.decode(data, type=Heading)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Heading()
