"""trueup's own version and platform, and the versions of the peers that it stands in for."""

import os

VERSION = "0.2.0"

# The newest releases whose language trueup runs. Providers, registries and wrappers are told the first.
TERRAFORM_VERSION = "1.17.2"
OPENTOFU_VERSION = "1.13.0"

# A `required_version` must allow some release from this series to the newest.
OLDEST_SERIES = "1.11"

# Written into state. Later releases store nothing that this one can't read, and a higher number would tell
# colleagues, and the services that compare it, that they have to upgrade.
STATE_TERRAFORM_VERSION = "1.15.5"

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}


def current_platform() -> str:
    """As the peers name it, such as `linux_amd64`."""
    system = os.uname()
    return f"{system.sysname}_{_ARCHITECTURES.get(system.machine, system.machine)}".lower()
