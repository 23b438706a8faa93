"""The code that reads a new variable where an expression stood."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.base.diagnostics import Span

_WIDEST = 110


@dataclass(frozen=True)
class Wording:
    """By default the variable simply takes the expression's place."""

    before: str = ""
    after: str = ""
    """The code on either side, where the variable only says which object is meant, or which are left out."""
    fallback: str = ""
    """Code that can't be a default, such as a reference. It stays, for where no other value is given."""

    def of_value(self, code: str) -> str:
        used = f"{self.before}{code}{self.after}"
        return _conditional(f"{code} != null", used, self.fallback) if self.fallback else used

    def of_entry(self, table: str, key: str, default: str) -> str:
        """Where the variable is a map by the instances' keys."""
        if not self.fallback:
            return self.of_value(f"lookup({table}, {key}, {default})")
        entry = f"({table})[{key}]" if " " in table else f"{table}[{key}]"
        if self.before:
            # `try` around all of it would hide a misspelt key.
            return _conditional(f"can({entry})", f"{self.before}{entry}{self.after}", self.fallback)
        # `lookup` would convert the fallback to the type of the map's elements.
        return f"try({entry}, {self.fallback}{chr(10) * self.fallback.startswith('<<')})"

    def of_choice(self, condition: str, code: str, default: str) -> str:
        """Where no variable can be set, and a condition tells this environment from the others."""
        if self.fallback:
            return f"{condition} ? {self.before}{code}{self.after} : {self.fallback}"
        choice = f"{condition} ? {code} : {default}"
        return self.of_value(f"({choice})" if self.after.startswith(" ?") else choice)


def _conditional(condition: str, if_true: str, if_false: str) -> str:
    line = f"{condition} ? {if_true} : {if_false}"
    is_long = len(line) > _WIDEST and "\n" not in line
    return f"(\n  {condition}\n  ? {if_true}\n  : {if_false}\n)" if is_long else line


def moved_text(span: Span) -> str:
    """An expression as the code of an edit, whose later lines are indented again when it is written."""
    if "<<" in span.text:
        return span.text
    line = span.source.text[span.source.text.rfind("\n", 0, span.start) + 1 : span.start]
    return span.text.replace("\n" + line[: len(line) - len(line.lstrip())], "\n")
