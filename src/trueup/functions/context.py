"""What the functions that touch files or clocks need to know about the run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import Function

if TYPE_CHECKING:
    from datetime import datetime


@dataclass
class FunctionContext:
    workdir: Workdir
    applying: bool = False
    """Until then, `timestamp`, `uuid` and `bcrypt` are unknown."""
    plan_time: datetime | None = None
    file_hashes: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file read, by path. An apply refuses a file that no longer has its hash."""
    edited_files: Mapping[str, str] = field(default_factory=dict)
    """Text to read in place of a file's own, by its real path, for the trial of an edit."""
    template_functions: Mapping[str, Function] | None = field(default=None, repr=False)
    """What templates can call. The built-in functions, unless the caller has more to offer."""
    template_depth: int = field(default=0, init=False)
