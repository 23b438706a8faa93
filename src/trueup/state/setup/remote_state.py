"""Another root's outputs, for `terraform_remote_state`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from trueup.base.addresses import Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.base.threads import in_daemon_thread
from trueup.base.workdir import Workdir
from trueup.secrets.known import current, own_secrets
from trueup.secrets.learning import learn_declared
from trueup.secrets.texts import texts_in, unmarked_texts
from trueup.state.access.settings import complete, plain_settings, read_object
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.encryption.cipher import Encryption
from trueup.state.format.model import State
from trueup.state.format.secrets import attributes_of, bare, repeated_secrets, strings_in
from trueup.state.setup.storage import OpenBackend
from trueup.values.json import from_plain
from trueup.values.value import NULL, Value

_LONGEST_CHAIN = 3
"""Through how many further roots an output that was passed on is followed."""
_STATE_NAMES = "key", "prefix", "workspace_key_prefix", "path", "schema_name", "secret_suffix"
"""The settings that choose among the states in one bucket or on one server."""


async def read_remote_state(
    workdir: Workdir, encryption: Encryption, config: Value, address: str = ""
) -> Mapping[str, Value]:
    """`config` and `address` are the data source's. The run learns which outputs are secret."""
    choice, workspace = remote_state_source(config.deeply_unmarked())
    keys = Encryption(state=encryption.remote_state(address))

    def read() -> tuple[Mapping[str, Value], list[Value]]:
        # Only the outputs reach this run, so the other root's own secrets are none of its business.
        with own_secrets():
            state = _read_state(workdir, keys, choice, workspace)
            return state.outputs, _secret_outputs(workdir, keys, choice, state, _LONGEST_CHAIN)

    outputs, secret_parts = await in_daemon_thread(read)
    current().public_outputs[address] = {name for name, value in outputs.items() if not value.deep_marks}
    for value in secret_parts:
        learn_declared(value)
    return outputs


def stored_readers(state: State) -> Iterator[tuple[str, dict[str, Any]]]:
    """The address and the attributes of each `terraform_remote_state` in a state."""
    for address, stored in state.objects.items():
        if address.instance.resource[:2] == (Mode.DATA, "terraform_remote_state") and stored.attributes:
            yield str(address), {name: bare(data) for name, data in attributes_of(stored).items()}


def _read_state(workdir: Workdir, keys: Encryption, choice: BackendChoice, workspace: str) -> State:
    with OpenBackend(workdir, choice, keys) as storage:
        store = storage.store(workspace)
        state = store.read()
    if not state.lineage and not state.outputs:
        raise error(
            "Unable to find remote state",
            f'There is no state at {store.location}, for the workspace "{workspace}". '
            "Apply that root first, or correct the data source's config.",
        )
    return state


def _secret_outputs(
    workdir: Workdir, keys: Encryption, choice: BackendChoice, state: State, depth: int
) -> list[Value]:
    """The sensitive outputs, and the secrets that reached other outputs by the two routes that drop marks."""
    sensitive = [value for value in state.outputs.values() if value.deep_marks]
    shown = "\0".join(text for value in state.outputs.values() for text in unmarked_texts(value))
    inner = [from_plain(data) for data in repeated_secrets(state)]
    for _, reader in stored_readers(state) if depth else ():
        if any(text in shown for text in strings_in(reader.get("outputs"))):
            with suppress(TrueupError, ValueError):
                named, workspace = remote_state_source(reader_config(reader))
                if further := _beside(choice, named):
                    upstream = _read_state(workdir, keys, further, workspace)
                    inner += _secret_outputs(workdir, keys, further, upstream, depth - 1)
    return sensitive + [value for value in inner if any(text in shown for text in texts_in(value))]


def _beside(known: BackendChoice, further: BackendChoice) -> BackendChoice | None:
    """How to read a state that another root names. Credentials go only where this root's code sends them."""
    if known.type != further.type:
        return None
    if known.type == "local":
        path = Path(known.settings.get("path") or "").parent / (further.settings.get("path") or "")
        return BackendChoice("local", {"path": str(path)})
    names = {name: further.settings[name] for name in _STATE_NAMES if name in further.settings}
    is_same_place = known.settings.get("bucket") == further.settings.get("bucket")
    return BackendChoice(known.type, {**known.settings, **names}) if names and is_same_place else None


def reader_config(attributes: Mapping[str, Any]) -> Value:
    """The configuration of one of `stored_readers`."""
    return from_plain({name: attributes.get(name) for name in ("backend", "config", "workspace")})


def remote_state_source(config: Value) -> tuple[BackendChoice, str]:
    """The backend and the workspace that a data source's configuration names."""
    type = config.data["backend"].data
    block = backend_module(type).SCHEMA
    settings = complete(read_object(config.data.get("config", NULL), block), block)
    workspace = config.data.get("workspace", NULL).data or DEFAULT_WORKSPACE
    return BackendChoice(type, plain_settings(settings, block)), workspace
