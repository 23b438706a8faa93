"""What a split's plans can't see: other states of the same code, and what the new root must be given."""

from __future__ import annotations

from contextlib import suppress

from trueup.base.diagnostics import TrueupError, error, warning
from trueup.hcl.syntax.references import references
from trueup.refactor.split.code import SplitCode
from trueup.refactor.split.cut import Cut
from trueup.refactor.split.division import Division
from trueup.run.root import Root
from trueup.state.backends.choice import BackendChoice
from trueup.state.session.session import StateSession
from trueup.state.setup.storage import OpenBackend

_LOCATING = ("bucket", "key", "prefix", "storage_account_name", "container_name", "address", "path")


def refuse_other_states(root: Root) -> None:
    others = [name for name in root.storage.workspaces() if name != root.workspace]
    if in_use := [name for name in others if root.storage.store(name).read().managed_count]:
        raise error(
            "Other workspaces use this code",
            f"These have objects too: {', '.join(in_use)}. With the code moved, a plan there would destroy "
            "them, and trueup can't prove their split without their variables. Give each workspace a root of "
            'its own first, or move the objects with "trueup state mv".',
        )


def refuse_missing_credentials(root: Root, backend: BackendChoice, lineage: str) -> None:
    """Without them, `backend` must still lead here, or the new state could go astray or unencrypted."""
    withheld = sorted(root.backend.settings.keys() - backend.settings.keys())
    if not withheld:
        return
    # With no connection string at all, the client would try whatever server is local.
    if "conn_str" not in withheld or root.workdir.env.get("PG_CONN_STR"):
        with suppress(TrueupError), OpenBackend(root.workdir, backend, root.encryption) as storage:
            if storage.store(root.workspace).read().lineage == lineage:
                return
    raise error(
        "The backend's credentials are not in the environment",
        f"A split copies no credential into code, and the state can't be read without {', '.join(withheld)}. "
        "Give the same in the backend's environment variables, and run this again.",
    )


def refuse_unsettled(session: StateSession, division: Division) -> None:
    if doubts := [
        each.address for each in session.unsettled if division.holder(each.address) in division.gone
    ]:
        detail = (
            f"A run that was killed may have created {', '.join(map(str, doubts))}, and the new root would "
            "not know. Import each, or dismiss it with "
            '"trueup state recover -discard ADDRESS".'
        )
        raise error("Objects may exist that the state does not know", detail)


def warn_of_loose_ends(root: Root, cut: Cut, code: SplitCode, backend: BackendChoice) -> None:
    """`backend` is the old root's, without its credentials."""
    if withheld := sorted(root.backend.settings.keys() - backend.settings.keys()):
        detail = (
            f"The new root's backend, and any terraform_remote_state, leave out {', '.join(withheld)}. "
            "Both roots now need those in the environment."
        )
        root.warn(warning("The backend's credentials are not copied", detail))
    if varying := _varying(root):
        detail = (
            f"The backend's {', '.join(varying)} can differ from run to run, and only this state is split. "
            "If this code serves other states too, a plan of those would destroy what has moved.\n\n"
            "The new root's block names its own state. Never give its init this root's -backend-config."
        )
        root.warn(warning("The backend's block does not say where the state is", detail))
    if outside := _given_from_outside(root, cut, code):
        detail = f"No file that it gets has {', '.join(outside)}. Give those there as you do here."
        root.warn(warning("The new root needs variables", detail))
    if left := sorted(item.name for item in cut.new - cut.old if item.kind == "output"):
        detail = f"Whatever reads {', '.join(left)} from this root must read the new one instead."
        root.warn(warning("Outputs leave this root", detail))


def _varying(root: Root) -> list[str]:
    block = root.module.backend
    written = block.body.content({}).attributes if block else {}
    return [
        name
        for name in _LOCATING
        if name in root.backend.settings and (name not in written or references(written[name].expr))
    ]


def _given_from_outside(root: Root, cut: Cut, code: SplitCode) -> list[str]:
    places = tuple(f"on {name} " for name in code.new)
    return [
        str(item)
        for item in sorted(cut.new)
        if item.kind == "var"
        and (given := root.variables.get(item.name))
        and not given.origin.replace("on ./", "on ").startswith(places)
    ]
