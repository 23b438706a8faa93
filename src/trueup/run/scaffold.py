"""`init -from-module`: starts an empty folder from a copy of a module."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from trueup.base.diagnostics import Source, Span, disk_errors, error
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.folder import module_file_names
from trueup.config.model import ModuleRequest
from trueup.install.events import Report
from trueup.install.modules.installer import ModuleInstaller


def copy_module(workdir: Workdir, source: str, report: Report) -> None:
    if module_file_names(Files(workdir), "."):
        raise error(
            "Can't populate non-empty directory", "-from-module needs a folder with no configuration."
        )
    with TemporaryDirectory() as scratch, disk_errors("Failed to copy the module"):
        installer = ModuleInstaller(
            replace(workdir, env={**workdir.env, "TF_DATA_DIR": scratch}), False, report
        )
        # The place is left blank, since a source may hold a password.
        place = Span(Source("<-from-module>", ""), 0, 0)
        try:
            folder = (
                workdir.root / installer.locate(ModuleRequest(("root",), source, "", ".", place))
            ).resolve()
        finally:
            installer.save()

        def left_out(parent: str, names: list[str]) -> list[str]:
            return [
                name for name in names if name in (".git", ".terraform") or Path(parent, name) == workdir.root
            ]

        shutil.copytree(folder, workdir.root, symlinks=True, ignore=left_out, dirs_exist_ok=True)
