"""Creating, selecting and deleting a root's workspaces."""

from trueup.base.diagnostics import error
from trueup.run.root import Root, no_such_workspace
from trueup.state.format.model import State
from trueup.state.setup.workspaces import check_workspace_name, select_workspace


def create(root: Root, name: str, state: State | None = None) -> None:
    """Create a workspace and select it."""
    _refuse_override(root, name)
    root.storage.create_workspace(name, root.locking, root.warn, state, root.request.fresh_state)
    select_workspace(root.workdir, name)


def select(root: Root, name: str, or_create: bool = False) -> bool:
    """Whether the workspace had to be created."""
    _refuse_override(root, name)
    check_workspace_name(name)
    if name in root.storage.workspaces():
        select_workspace(root.workdir, name)
        return False
    if not or_create:
        raise no_such_workspace(name)
    create(root, name)
    return True


def delete(root: Root, name: str, force: bool = False) -> None:
    if name == root.workspace:
        raise error(f'Workspace "{name}" is your active workspace', "Select another before you delete it.")
    root.storage.delete_workspace(name, root.locking, root.warn, force)


def _refuse_override(root: Root, name: str) -> None:
    if (forced := root.workdir.env.get("TF_WORKSPACE")) and forced != name:
        raise error(
            "The workspace is overridden by TF_WORKSPACE",
            f'Commands would go on using "{forced}", whichever is selected. Unset TF_WORKSPACE first.',
        )
