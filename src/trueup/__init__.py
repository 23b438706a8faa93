"""trueup runs unmodified Terraform and OpenTofu code, and keeps the world true to it.

The names in `__all__` are its Python interface. Each is imported on first use, so commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trueup.api.findings import Finding
    from trueup.api.project import Project
    from trueup.api.results import SENSITIVE, UNKNOWN, Change, Event, Plan
    from trueup.base.diagnostics import Diagnostic, TrueupError

__all__ = [
    "SENSITIVE",
    "UNKNOWN",
    "Change",
    "Diagnostic",
    "Event",
    "Finding",
    "Plan",
    "Project",
    "TrueupError",
]

_HOMES = {
    "Diagnostic": "base.diagnostics",
    "TrueupError": "base.diagnostics",
    "Finding": "api.findings",
    "Project": "api.project",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'trueup' has no attribute {name!r}")
        return getattr(import_module(f"trueup.{_HOMES.get(name, 'api.results')}"), name)
