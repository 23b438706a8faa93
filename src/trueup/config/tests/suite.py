"""A root's test files, with the modules and providers that they need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import Problems, error, warning
from trueup.config.blocks.meta import Warn
from trueup.config.files import Files
from trueup.config.loading.requirements import provider_requirements
from trueup.config.model import Config, ModuleRequest
from trueup.config.tests.runs import RunBlock, RunFile, read_run_file
from trueup.config.versions import Constraints

DEFAULT_TEST_DIRECTORY = "tests"

Locate = Callable[[ModuleRequest], str]
_NAME = re.compile(r"(?P<stem>[^.].*)\.(?P<kind>tf|tofu)test\.(?P<syntax>hcl|json)", re.S)


@dataclass(eq=False)
class Suite:
    root: Config
    files: list[RunFile] = field(default_factory=list)
    modules: dict[RunBlock, Config] = field(default_factory=dict)
    """For the runs that have a `module` block."""

    def config(self, run: RunBlock) -> Config:
        return self.modules.get(run, self.root)

    def requirements(self) -> dict[ProviderSource, Constraints]:
        """The root's providers and those of its tests."""
        configs = [self.root, *self.modules.values()]
        required: dict[ProviderSource, Constraints] = {}
        for config in configs:
            for source, constraints in provider_requirements(config).items():
                required[source] = required.get(source, Constraints()) & constraints
        listed = {name for config in configs for name in config.module.required_providers}
        for file in self.files:
            for name, supplied in file.providers.items():
                if name.name not in listed and not supplied.mock:
                    required.setdefault(ProviderSource.implied(name.name), Constraints())
        return dict(sorted(required.items()))


def load_suite(
    root: Config,
    files: Files,
    directory: str,
    locate: Locate,
    load: Callable[[Locate, str], Config],
    warn: Warn,
) -> Suite:
    """`load` gives the tree of modules that starts in a folder."""
    suite, problems = Suite(root), Problems()
    for name in _file_names(files, directory, warn):
        with problems.collect():
            suite.files.append(read_run_file(files, name, warn))
    for file in suite.files:
        for run in file.runs:
            if run.module:
                # The peers install it under this key, so either tool can use what the other installed.
                path = ("test", *file.name.removesuffix(".tftest.hcl").split("/"), run.name)
                request = ModuleRequest(path, run.module.source, run.module.version, ".", run.module.span)
                with problems.collect():
                    suite.modules[run] = load(_beneath(path, locate), posixpath.normpath(locate(request)))
    problems.raise_if_any()
    return suite


def _beneath(path: tuple[str, ...], locate: Locate) -> Locate:
    return lambda request: locate(request._replace(path=(*path, *request.path)))


def _file_names(files: Files, directory: str, warn: Warn) -> list[str]:
    """Sorted. A `.tofutest` file hides the `.tftest` file of the same name."""
    directory = posixpath.normpath(directory)
    if directory.split("/")[0] in ("", ".."):
        raise error("Invalid testing directory", "Give -test-directory a relative path within the root.")
    folders = {"."}
    if (files.workdir.root / directory).is_dir():
        folders.add(directory)
    elif directory != DEFAULT_TEST_DIRECTORY:
        warn(warning("Test directory does not exist", f"There is no folder {directory}."))
    found = []
    for folder in folders:
        names = files.names(folder)
        for match in filter(None, map(_NAME.fullmatch, names)):
            if match["kind"] == "tofu" or f"{match['stem']}.tofutest.{match['syntax']}" not in names:
                found.append(posixpath.normpath(posixpath.join(folder, match[0])))
    return sorted(found)
