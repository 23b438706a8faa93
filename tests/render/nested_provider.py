"""A provider with every kind of nesting, which none of the real plugins at hand has."""

import sys

from tests.providers.driver import REPOSITORY, script
from tests.providers.test_serving import mirror_serving
from trueup.base.addresses import ProviderSource
from trueup.providers import sdk


class Nest(sdk.Provider):
    pass


class Part(sdk.Object):
    a: str | None = None
    b: str | None = None


class Vault(sdk.Object):
    a: str | None = None
    key: str | None = sdk.argument(sensitive=True)


@Nest.register("nest_box")
class Box(sdk.Resource[Nest]):
    text: str | None = None
    one: Part | None = None
    in_list: list[Part] | None = None
    in_set: set[Part] | None = None
    in_map: dict[str, Part] | None = None
    fixed_list: list[Part] | None = sdk.argument(replace=True)
    fixed_set: set[Part] | None = sdk.argument(replace=True)
    fixed_map: dict[str, Part] | None = sdk.argument(replace=True)
    vault: Vault | None = None
    single: Part | None = sdk.argument(block=True)
    labelled: dict[str, Part] = sdk.argument(block=True)
    listed: list[Part] = sdk.argument(block=True)

    def create(self):
        pass

    def read(self):
        pass

    def update(self, prior):
        pass

    def delete(self):
        pass


def offer(folder):
    """The variables that make Terraform find it."""
    lines = [f"#!{sys.executable}", "import sys", f"sys.path.append({str(REPOSITORY)!r})"]
    program = script(folder / "plugin", "\n".join([*lines, f"from {__name__} import Nest", "Nest.serve()"]))
    return mirror_serving(folder, ProviderSource.parse("example.com/test/nest"), program)
