"""The providers' versions in the last apply. They are kept beside the state, since the peers drop what
they don't know from it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError
from trueup.state.sidecars import FORMAT_VERSION, PROVIDER_VERSIONS, GuardedSidecar, decode_own


class _Document(msgspec.Struct):
    version: int
    providers: dict[str, str]


def read_provider_versions(sidecar: GuardedSidecar) -> dict[ProviderSource, str]:
    """They only explain a plan, so a record that can't be read counts as none."""
    with suppress(TrueupError):
        if data := sidecar.get(PROVIDER_VERSIONS):
            found = decode_own(data, _Document, "The record of providers' versions").providers
            return {ProviderSource.parse(source): version for source, version in found.items()}
    return {}


def record_provider_versions(
    sidecar: GuardedSidecar, versions: Mapping[ProviderSource, str], whole: bool
) -> None:
    """Unless the apply was `whole`, objects may be as an older version left them, so that one stays."""
    known = read_provider_versions(sidecar)
    wanted = {
        source: version if whole else known.get(source, version) for source, version in versions.items()
    }
    if wanted == known:
        return
    with suppress(BackendError):
        if wanted:
            named = {str(source): version for source, version in sorted(wanted.items())}
            sidecar.put(PROVIDER_VERSIONS, msgspec.json.encode(_Document(FORMAT_VERSION, named)))
        else:
            sidecar.delete(PROVIDER_VERSIONS)
