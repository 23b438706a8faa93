"""The commands that look into what is stored: `state history`, `diff` and `secrets`."""

from __future__ import annotations

from trueup.base.counting import counted
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, state_version
from trueup.cli.options import JSON, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.render.history import diff_json, diff_text, history_json, history_text
from trueup.run.state_edits import existing
from trueup.state.format.diff import differences
from trueup.state.format.secrets import Secret, find_secrets


def _history(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        location, versions = root.store.location, root.store.history.versions()
    if args["json"]:
        terminal.say_json(history_json(versions))
    elif not versions:
        terminal.say(f"{location} has no history yet. It starts when trueup first writes the state.")
    else:
        terminal.say(history_text(versions))


async def _diff(terminal: Terminal, args: Arguments) -> None:
    from trueup.run.sensitivity import schema_paths

    wanted = [state_version(text) for text in args.operands]
    with open_root(terminal, args) as root:
        before = root.store.version(*wanted[0])
        after = root.store.version(*wanted[1]) if wanted[1:] else existing(root.store.read())
        found = differences(before, after, await schema_paths(root, before, after))
    if args["json"]:
        terminal.say_json(diff_json(before.serial, after.serial, found))
    elif found:
        terminal.say(
            f"From serial {before.serial} to serial {after.serial}:\n\n{diff_text(found, terminal.style)}"
        )
    else:
        terminal.say(f"Serials {before.serial} and {after.serial} hold the same objects and outputs.")


async def _secrets(terminal: Terminal, args: Arguments) -> int:
    from trueup.run.sensitivity import schema_paths
    from trueup.state.copies import clear_files, clear_versions

    with open_root(terminal, args) as root:
        store = root.store
        state, encrypted = existing(store.read()), store.is_encrypted()
        versions, files = list(clear_versions(store)), list(clear_files(store, root.workdir, state.lineage))
        paths = await schema_paths(root, state, *(copy for _, copy in (*versions, *files)))
    secrets = [] if encrypted else find_secrets(state, paths)
    # Whoever encrypts a state means all of it to be secret.
    serials = [version.serial for version, copy in versions if encrypted or find_secrets(copy, paths)]
    names = [name for name, copy in files if encrypted or find_secrets(copy, paths)]
    if args["json"]:
        listed = [secret._asdict() for secret in secrets]
        document = {
            "encrypted": encrypted,
            "secrets": listed,
            "clear_versions": serials,
            "clear_files": names,
        }
        terminal.say_json({"format_version": "1.0", **document})
    else:
        terminal.say(_secrets_text(store.location, encrypted, secrets, serials, names))
    return 2 if secrets or serials or names else 0


def _secrets_text(
    location: str, encrypted: bool, secrets: list[Secret], serials: list[int], files: list[str]
) -> str:
    if secrets:
        lines = [
            f"  {address}{path and ': '}{path}{' (a copy of another)' if copy else ''}\n"
            for address, path, copy in secrets
        ]
        parts = [
            f"{location} holds {counted(len(secrets), 'secret')} in clear:\n\n{''.join(lines)}\n"
            "An encryption block protects them. Ephemeral values and write-only arguments keep them out."
        ]
    else:
        but = " itself" if serials or files else ""
        parts = [f"{location}{but} {'is encrypted' if encrypted else 'holds no known secrets'}."]
    exposed = "are in clear" if encrypted else "hold secrets in clear"
    if serials:
        remedy = '"trueup apply" encrypts it.' if encrypted else "Encrypting the state covers it too."
        listed = ", ".join(map(str, serials))
        versions = counted(len(serials), "version")
        how = "in clear" if encrypted else "with secrets in clear"
        parts.append(f"Its history has {versions} {how}, at serial {listed}. {remedy}")
    if files:
        parts.append(f"These files {exposed}. Delete those that you don't need:\n  " + "\n  ".join(files))
    return "\n\n".join(parts)


HISTORY = Command(
    _history,
    about="""The newest comes first. CHANGES counts the objects that were added, changed and removed.
    A serial that repeats, or is of another lineage, is listed with a number that tells it apart: 3@17.
    history { keep = N } in trueup.hcl sets how many versions are kept.""",
    example="trueup state history",
    flags=[JSON, *STATE],
)
DIFF = Command(
    _diff,
    about="""FROM and TO are serials, as "state history" lists them. Without TO, the current state is used.
    Sensitive values are masked.""",
    example="trueup state diff 41",
    flags=[JSON, *STATE],
    operands="FROM [TO]",
)
SECRETS = Command(
    _secrets,
    about="""It names their places, and never their values. It also looks in the history and the backups. The
    exit code is 2 if there are any.""",
    example="trueup state secrets",
    flags=[JSON, *STATE],
)
