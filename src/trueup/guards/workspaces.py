"""Protected workspaces: nothing changes in one until it is named."""

from collections.abc import Callable, Collection, Iterator

from trueup.base.diagnostics import Diagnostic, TrueupError, error, suggestion, warning


def unnamed_workspace(name: str) -> TrueupError:
    return error(
        f'Workspace "{name}" is protected',
        f"trueup.hcl asks that it be named each time it is changed: having it selected, or in TF_WORKSPACE, "
        f'is not enough. If you mean "{name}", add -workspace={name}.',
    )


def misspelt_workspaces(
    current: str, protected: Collection[str], exists: Callable[[str], bool]
) -> Iterator[Diagnostic]:
    """A protected name that no workspace has, and that looks meant for the one in use."""
    if current in protected:
        return
    for name in sorted(protected):
        ours, theirs = current.lower(), name.lower()
        alike = ours.startswith(theirs) or theirs.startswith(ours) or suggestion(theirs, [ours])
        if alike and not exists(name):
            yield warning(
                "Unknown protected workspace",
                f'trueup.hcl protects "{name}", but there is no such workspace. '
                f'This one is "{current}", and it is not protected.',
            )
