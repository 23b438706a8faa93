"""The commands that look into what is stored: `state history`, `diff` and `secrets`."""

from __future__ import annotations

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, state_version
from trueup.cli.options import JSON, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.project.edits import existing
from trueup.render.history import diff_json, diff_text, history_json, history_text
from trueup.state.diff import differences
from trueup.state.secrets import find_secrets


def _history(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        location, versions = root.store.slot.location, root.store.history.versions()
    if args["json"]:
        terminal.say_json(history_json(versions))
    elif not versions:
        terminal.say(f"{location} has no history yet. It starts when trueup first writes the state.")
    else:
        terminal.say(history_text(versions))


async def _diff(terminal: Terminal, args: Arguments) -> None:
    from trueup.project.sensitivity import schema_paths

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
    from trueup.project.sensitivity import schema_paths

    with open_root(terminal, args) as root:
        store = root.store
        state, encrypted = existing(store.read()), store.is_encrypted()
        found = [] if encrypted else find_secrets(state, await schema_paths(root, state))
        clear = store.clear_serials() if encrypted else []
    if args["json"]:
        secrets = [secret._asdict() for secret in found]
        terminal.say_json(
            {"format_version": "1.0", "encrypted": encrypted, "secrets": secrets, "clear_versions": clear}
        )
    elif found:
        lines = [
            f"  {address}{path and ': '}{path}{' (a copy of another)' if copy else ''}\n"
            for address, path, copy in found
        ]
        terminal.say(
            f"{store.slot.location} holds {len(found)} secret(s) in clear:\n\n{''.join(lines)}\n"
            "An encryption block protects them. Ephemeral values and write-only arguments keep them out."
        )
    elif clear:
        terminal.say(
            f"{store.slot.location} is encrypted, but {len(clear)} version(s) in its history are in clear. "
            '"trueup apply" encrypts them.'
        )
    else:
        terminal.say(f"{store.slot.location} {'is encrypted' if encrypted else 'holds no known secrets'}.")
    return 2 if found or clear else 0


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
    about="It names their places, and never their values. The exit code is 2 if there are any.",
    example="trueup state secrets",
    flags=[JSON, *STATE],
)
