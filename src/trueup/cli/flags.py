"""Flags in the peers' style: `-flag`, `--flag`, `-flag=false`, `-flag=value` and `-flag value`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class UsageError(Exception):
    """A command line that can't be run. `word` and `known` serve to suggest what was meant."""

    def __init__(self, message: str, word: str = "", known: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.word = word
        self.known = known

    def as_error(self) -> Exception:
        from trueup.base.diagnostics import error, suggestion

        message = f"{self}{suggestion(self.word, self.known)}"
        return error("Invalid command line", "\n\n".join([message, *getattr(self, "__notes__", [])]))


class Flag(NamedTuple):
    name: str
    help: str
    """Empty for a flag that is only accepted because the peers accept it."""
    value: str = ""
    """What help calls its value, such as `FILE`. Empty for a switch."""
    default: Any = None
    parse: Callable[[str], Any] = str
    """Raises ValueError with what was expected."""
    repeats: bool = False


def truth(text: str) -> bool:
    if text.lower() not in ("1", "t", "true", "0", "f", "false"):
        raise ValueError("true or false")
    return text.lower() in ("1", "t", "true")


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise ValueError("a whole number above zero")
    return int(text)


def state_version(text: str) -> tuple[int, int | None]:
    """A serial, and the number after its `@` if it has one."""
    if not (match := re.fullmatch(r"([0-9]{1,20})(?:@([0-9]{1,20}))?", text)):
        raise UsageError(f'"{text}" is not a serial. "trueup state history" lists them.')
    return int(match[1]), int(match[2]) if match[2] else None


def one_of(*choices: str) -> Callable[[str], str]:
    def choose(text: str) -> str:
        if text not in choices:
            raise ValueError(" or ".join(choices))
        return text

    return choose


def switch(name: str, help: str, default: bool = False) -> Flag:
    return Flag(name, help, "", default, truth)


def option(name: str, value: str, help: str, default: Any = None, parse: Callable[[str], Any] = str) -> Flag:
    """A flag with a value. The last one given wins."""
    return Flag(name, help, value, default, parse)


def repeated(name: str, value: str, help: str, parse: Callable[[str], Any] = str) -> Flag:
    """A flag whose values are gathered in a list."""
    return Flag(name, help, value, None, parse, repeats=True)


NO_COLOR = switch("no-color", "Print no colours.")
"""Every command has this one."""
JSON_INTO = option("json-into", "FILE", "Write what -json would print to this file, and print text as usual.")
JSON_LINES = switch("json", "Print each line of text as a JSON message.")
"""For a command that has no JSON of its own. The terminal does the work."""


def flag_without_value(flags: Sequence[Flag], words: Sequence[str]) -> str | None:
    """The first of these words that lacks the value it takes, or "". None if they are not all flags."""
    takes_value, rest = {flag.name for flag in flags if flag.value}, iter(words)
    for word in rest:
        if not word.startswith("-") or word in ("-", "--"):
            return None
        if word.lstrip("-") in takes_value and next(rest, "-").startswith("-"):
            return word
    return ""


class Arguments:
    """A parsed command line: `args["lock-timeout"]` is a flag's value, and `args.operands` the rest."""

    def __init__(self, flags: Sequence[Flag], words: Sequence[str], operands: str = "") -> None:
        """`operands` is a pattern such as `SOURCE [DESTINATION]`."""
        self._names = operands.split()
        self._required = [name for name in self._names if not name.startswith("[")]
        self.flags = {flag.name: flag for flag in (*flags, NO_COLOR)}
        self.given: list[tuple[str, Any]] = []
        """Each flag's name and value, in the order typed."""
        self.typed: list[tuple[str, list[str]]] = []
        """Each flag's name and the very words that gave it, for passing on to another program."""
        self.operands: list[str] = []
        rest = iter(words)
        for word in rest:
            name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
            # A later operand that must be given, such as an ID to import, may begin with a dash.
            may_be_operand = 0 < len(self.operands) < len(self._required) and name not in self.flags
            if word == "--":
                self.operands.extend(rest)
            elif not word.startswith("-") or word == "-" or may_be_operand:
                self.operands.append(word)
            elif name == "chdir":
                raise UsageError("-chdir goes before the command, as in trueup -chdir=DIR plan.")
            elif name not in self.flags:
                known = [f"-{flag.name}" for flag in self.flags.values() if flag.help]
                raise UsageError(f"flag provided but not defined: -{name}.", f"-{name}", known)
            else:
                flag = self.flags[name]
                value = text if equals else next(rest, None) if flag.value else "true"
                self._take(flag, value)
                self.typed.append((name, [word] if equals or not flag.value else [word, str(value)]))

    def _take(self, flag: Flag, text: str | None) -> None:
        if text is None:
            raise UsageError(f"-{flag.name} needs a value: -{flag.name}={flag.value}.")
        try:
            self.given.append((flag.name, flag.parse(text)))
        except ValueError as expected:
            raise UsageError(f'-{flag.name} takes {expected}, not "{text}".') from None

    def __getitem__(self, name: str) -> Any:
        flag = self.flags[name]
        values = [value for given, value in self.given if given == name]
        return values if flag.repeats else values[-1] if values else flag.default

    def get(self, name: str, absent: Any = None) -> Any:
        """The value of a flag that this command may not declare."""
        return self[name] if name in self.flags else absent

    def has(self, name: str) -> bool:
        return any(given == name for given, _ in self.given)

    def check_operands(self) -> None:
        """That there are as many as the pattern asks for."""
        given, names = len(self.operands), self._names
        if given < len(self._required):
            raise UsageError(f"{self._required[given].rstrip('.')} is missing.")
        if given > len(names) and not any("..." in name for name in names):
            extra = self.operands[len(names)]
            raise UsageError(f'Too many command line arguments: "{extra}" was not expected.')

    def refuse_together(self, first: str, second: str) -> None:
        if self.get(first) and self.get(second):
            raise UsageError(f"-{first} and -{second} can't be used together.")

    def require_json(self) -> None:
        if not self["json"]:
            raise UsageError("This command prints only JSON, so give -json.")
