"""Drift in Helm releases. The plugin never compares a release's values with the code's."""

from trueup.knowledge.conditions import hazards
from trueup.knowledge.model import Knowledge, Risk, Telltale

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
    identities=dict.fromkeys(("set", "set_list", "set_sensitive"), ("name",)),
    hazards=hazards(
        Risk.ELEVATED, "is not deployed", lambda _, live: live != "deployed", "helm_release.status"
    ),
    blind_spots={"helm_release": ("changes made with kubectl to the objects that its chart installed",)},
)
