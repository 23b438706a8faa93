"""What a split's plans can't see: other states of the same code, and what the new root must be given."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from trueup.base.diagnostics import TrueupError, error, warning
from trueup.editing.sharing import Sharing
from trueup.refactor.split.code import SplitCode
from trueup.refactor.split.cut import Cut
from trueup.refactor.split.division import Division
from trueup.repository.folders import Folders
from trueup.repository.variants import find_variants, varying_settings
from trueup.run.root import Root
from trueup.state.backends.choice import BackendChoice
from trueup.state.session.session import StateSession
from trueup.state.setup.storage import OpenBackend


def refuse_other_states(root: Root) -> None:
    others = [name for name in root.storage.workspaces() if name != root.workspace]
    if in_use := [name for name in others if root.storage.store(name).read().managed_count]:
        raise error(
            "Other workspaces use this code",
            f"These have objects too: {', '.join(in_use)}. With the code moved, a plan there would destroy "
            "them, and trueup can't prove their split without their variables. Give each workspace a root of "
            'its own first, or move the objects with "trueup state mv".',
        )


def refuse_other_environments(root: Root, code: SplitCode, division: Division, is_allowed: bool) -> None:
    """Only this state is split. Any other that the old root's files serve would destroy what has moved."""
    objections = [*_changed_environments(root, code), *_unseen_states(root, division)]
    if not objections:
        return
    summary = "Other environments may use this code"
    listed = "".join(f"\n  - {objection}" for objection in objections)
    detail = f"Only this state is split, and a plan of another would destroy what has moved:{listed}"
    if not is_allowed:
        advice = (
            'Give each environment a root of its own first, or move the objects with "trueup state mv". '
            "If there is no other, or you will move its objects yourself, give -allow-shared."
        )
        raise error(summary, f"{detail}\n\n{advice}")
    root.warn(warning(summary, detail))


def _changed_environments(root: Root, code: SplitCode) -> Iterator[str]:
    sharing, home = Sharing(root), root.workdir.root.resolve()
    variants = find_variants(home, Folders(root.workdir.env)).values()
    may_vary = root.module.backend and (
        varying_settings(root) or any(variant.backend_files for variant in variants)
    )
    for reader in sharing.readers(code.old):
        # On one backend a folder's other states are its workspaces, and those were seen to be empty.
        if may_vary or reader.checkout.top / reader.folder != home or reader.doubt:
            effect = sharing.effect(reader, code.old)
            yield from [effect.text()] if effect and not effect.is_unchanged else []


def _unseen_states(root: Root, division: Division) -> Iterator[str]:
    """Flags may choose among states that no file names, unless the settings state the environments."""
    if root.code.environment or not (varying := varying_settings(root)):
        return
    if root.backend.type != "local":
        yield f"the backend's {', '.join(varying)} can differ from run to run, so other states may exist"
        return
    folder, own = root.workdir.root, (root.workdir.root / root.backend.settings["path"]).resolve()
    nearby = {
        *folder.glob("*.tfstate"),
        *own.parent.glob(f"*{own.suffix}"),
        *own.parent.parent.glob(f"*/{own.name}"),
    }
    for file in sorted({path.resolve() for path in nearby} - {own}):
        with suppress(OSError, TrueupError):
            name = os.path.relpath(file, folder)
            if file.is_file() and division.leaving(root.decode_state(file.read_bytes(), name)):
                yield f"{name} has objects at the same addresses"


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
    if varying := varying_settings(root):
        detail = (
            f"The backend's {', '.join(varying)} can differ from run to run, and only this state is split. "
            "The new root's block names its own state. Never give its init this root's -backend-config."
        )
        root.warn(warning("The backend's block does not say where the state is", detail))
    if outside := _given_from_outside(root, cut, code):
        detail = f"No file that it gets has {', '.join(outside)}. Give those there as you do here."
        root.warn(warning("The new root needs variables", detail))
    if left := sorted(item.name for item in cut.new - cut.old if item.kind == "output"):
        detail = f"Whatever reads {', '.join(left)} from this root must read the new one instead."
        root.warn(warning("Outputs leave this root", detail))


def _given_from_outside(root: Root, cut: Cut, code: SplitCode) -> list[str]:
    places = tuple(f"on {name} " for name in code.new)
    return [
        str(item)
        for item in sorted(cut.new)
        if item.kind == "var"
        and (given := root.variables.get(item.name))
        and not given.origin.replace("on ./", "on ").startswith(places)
    ]
