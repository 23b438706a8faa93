"""Finds the modules that `init` installed, for every other command. It never uses the network."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping

from trueup.base.diagnostics import DiagnosticCode, error, errors_at
from trueup.base.workdir import Workdir
from trueup.config.model import ModuleRequest
from trueup.install.modules.manifest import Record, module_key
from trueup.install.packages.layout import RUN_INIT
from trueup.install.packages.sources import LocalPath, parse_source, same_source


def installed_modules(workdir: Workdir, records: Mapping[str, Record]) -> Callable[[ModuleRequest], str]:
    """The loader's `locate`, for the modules that the manifest's `records` say are installed."""

    def find(request: ModuleRequest) -> str:
        source, record = parse_source(request.source), records.get(module_key(request))
        if record is None or not (workdir.root / record.folder).is_dir():
            raise error("Module not installed", f"This module is not installed yet. {RUN_INIT}", request.span)
        if not same_source(record.source, request.source):
            detail = f"Another source was installed here. {RUN_INIT}"
            raise error("Module source has changed", detail, code=DiagnosticCode.MODULE_SOURCE_CHANGED)
        if not record.meets(request):
            raise error(
                "Module version requirements have changed",
                f'The installed version, {record.version or "none"}, doesn\'t meet "{request.version}". '
                'Run "trueup init" to install one that does.',
            )
        if isinstance(source, LocalPath):
            return posixpath.normpath(posixpath.join(request.caller_folder, source.path))
        return record.folder

    def locate(request: ModuleRequest) -> str:
        with errors_at(request.source_span or request.span):
            return find(request)

    return locate
