"""Reads and writes `modules.json`, the peers' record of where each module call was installed."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.config.model import ModuleRequest
from trueup.config.versions import Constraints, Version
from trueup.install.packages.staging import write_file


class Record(NamedTuple):
    source: str
    """As the call wrote it. Each peer expands it on reading, and so supplies its own default registry."""
    folder: str
    version: str = ""

    def meets(self, request: ModuleRequest) -> bool:
        if not request.version:
            return True
        version = Version.read(self.version)
        return version is not None and Constraints.parse(request.version, for_provider=False).allows(version)


def module_key(request: ModuleRequest) -> str:
    return ".".join(request.path).replace("/", ".")


def read_manifest(workdir: Workdir) -> dict[str, Record]:
    path = workdir.data_dir / "modules/modules.json"
    try:
        modules = json.loads(path.read_bytes() or "{}").get("Modules") or ()
        return {
            str(one["Key"]): Record(str(one["Source"]), str(one["Dir"]), str(one.get("Version", "")))
            for one in modules
        }
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise error(
            "Failed to read the module manifest", f'{path} is damaged. Delete it and run "trueup init".'
        ) from None


def write_manifest(workdir: Workdir, records: Mapping[str, Record]) -> None:
    modules = [
        {"Key": key, "Source": source, **({"Version": version} if version else {}), "Dir": folder}
        for key, (source, folder, version) in sorted({**records, "": Record("", ".")}.items())
    ]
    text = json.dumps({"Modules": modules}, separators=(",", ":"))
    write_file(workdir.data_dir / "modules/modules.json", text)
