"""The record of OpenTofu's builds that run in place of those that Terraform has locked.

OpenTofu builds the `hashicorp/*` providers itself, and trueup installs from its registry, so such a package
never matches the checksums that Terraform committed. An entry for it in the lock file would stop Terraform.
So `init` takes the locked version, checks the signature of OpenTofu's build, and notes its checksum here, in
the folder that is not committed. Every later command checks the plugin against that.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.config.versions import Version
from trueup.install.packages.lockfile import Locks
from trueup.install.packages.staging import write_file

_NAME = "trueup-providers.json"


class StandIn(msgspec.Struct, frozen=True):
    version: str
    hash: str
    signer: str


class _Record(msgspec.Struct):
    version: Literal[1]
    providers: dict[str, StandIn]


class StandIns(NamedTuple):
    by_source: Mapping[str, StandIn]

    def find(self, source: ProviderSource, version: Version, entries: Locks) -> StandIn | None:
        """None once the lock file has an entry of OpenTofu's, since what is committed then decides alone."""
        found = self.by_source.get(str(source))
        return found if found and found.version == str(version) and entries.keys() == {source} else None


def read_stand_ins(workdir: Workdir) -> StandIns:
    """A record that can't be read counts as empty: the plugins then fail their check, and `init` mends it."""
    try:
        return StandIns(msgspec.json.decode((workdir.data_dir / _NAME).read_bytes(), type=_Record).providers)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return StandIns({})


def write_stand_ins(workdir: Workdir, stand_ins: Mapping[str, StandIn]) -> None:
    text = msgspec.json.format(msgspec.json.encode(_Record(1, dict(stand_ins)))).decode()
    write_file(workdir.data_dir / _NAME, f"{text}\n")
