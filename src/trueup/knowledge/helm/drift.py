"""Drift in Helm releases. The plugin never compares a release's values with the code's."""

import re

from trueup.knowledge.conditions import hazards
from trueup.knowledge.model import Knowledge, Layers, Risk, Telltale
from trueup.values.paths import Keys
from trueup.values.value import FALSE, NULL, TRUE, Value, integer, string

_KEYWORDS = {"true": TRUE, "false": FALSE, "null": NULL}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _keys(name: str) -> Keys:
    return tuple(map(_unescaped, re.findall(r"(?:\\.|[^.\\])+", name)))


def _value(text: str, type: str) -> Value:
    """As `helm --set` reads it: keywords and whole numbers, and otherwise text."""
    if type == "literal":
        return string(text)
    if type != "string" and re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
        return integer(int(text))
    return (None if type == "string" else _KEYWORDS.get(text.lower())) or string(_unescaped(text))


def _escaped(text: str) -> str:
    return re.sub(r"[\\,{]", r"\\\g<0>", text)


HELM = Knowledge(
    telltales={
        "helm_release": Telltale(
            reason="was upgraded or rolled back outside the code",
            shown=(("metadata", "values"), ("metadata", "chart"), ("status",)),
            counter=("metadata", "revision"),
            repeats=("values", "set", "set_list"),
            rewrite=("chart",),
        )
    },
    layers={"helm_release": Layers(("metadata", "values"), "values", "set", _keys, _value, _escaped)},
    identities=dict.fromkeys(("set", "set_list", "set_sensitive"), ("name",)),
    hazards=hazards(
        Risk.ELEVATED, "is not deployed", lambda _, live: live != "deployed", "helm_release.status"
    ),
    blind_spots={"helm_release": ("changes made with kubectl to the objects that its chart installed",)},
)
