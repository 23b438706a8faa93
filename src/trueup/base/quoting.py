"""Quoted strings of the native syntax, which the keys in addresses share."""

import re

ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_NEEDS_ESCAPE = re.compile(r'["\\]|[$%]\{')


def quote(text: str) -> str:
    """A quoted string that evaluates to the text, whatever it holds."""
    if not text.isprintable() or _NEEDS_ESCAPE.search(text):
        text = "".join(map(_escape, text)).replace("${", "$${").replace("%{", "%%{")
    return f'"{text}"'


def _escape(character: str) -> str:
    if character in ESCAPES or character.isprintable():
        return ESCAPES.get(character, character)
    return f"\\u{ord(character):04x}" if ord(character) < 0x10000 else f"\\U{ord(character):08x}"
