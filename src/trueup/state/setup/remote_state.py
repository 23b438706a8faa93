"""Another root's outputs, for `terraform_remote_state`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.secrets.known import current, own_secrets
from trueup.secrets.learning import learn_declared
from trueup.state.access.settings import complete, plain_settings, read_object
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.encryption.cipher import Encryption
from trueup.state.setup.storage import OpenBackend
from trueup.values.value import NULL, Value


async def read_remote_state(
    workdir: Workdir, encryption: Encryption, config: Value, address: str = ""
) -> Mapping[str, Value]:
    """`config` and `address` are the data source's. The run learns which outputs are secret."""
    config = config.deeply_unmarked()
    choice, workspace = remote_state_source(config)

    def read() -> Mapping[str, Value]:
        keys = Encryption(state=encryption.remote_state(address))
        # Only the outputs reach this run, so the other root's own secrets are none of its business.
        with own_secrets(), OpenBackend(workdir, choice, keys) as storage:
            store = storage.store(workspace)
            state = store.read()
        if not state.lineage and not state.outputs:
            raise error(
                "Unable to find remote state",
                f'There is no state at {store.location}, for the workspace "{workspace}". '
                "Apply that root first, or correct the data source's config.",
            )
        return state.outputs

    outputs = await asyncio.to_thread(read)
    current().public_outputs[address] = {name for name, value in outputs.items() if not value.deep_marks}
    for value in outputs.values():
        if value.deep_marks:
            learn_declared(value)
    return outputs


def remote_state_source(config: Value) -> tuple[BackendChoice, str]:
    """The backend and the workspace that a data source's configuration names."""
    type = config.data["backend"].data
    block = backend_module(type).SCHEMA
    settings = complete(read_object(config.data.get("config", NULL), block), block)
    workspace = config.data.get("workspace", NULL).data or DEFAULT_WORKSPACE
    return BackendChoice(type, plain_settings(settings, block)), workspace
