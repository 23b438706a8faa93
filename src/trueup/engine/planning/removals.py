"""`removed` blocks, and why an object that the configuration no longer has is going."""

from trueup.base.addresses import Instance, ModulePath, Resource, module_path
from trueup.base.diagnostics import error
from trueup.config.model import Config, Removed
from trueup.engine.changes import Reason
from trueup.engine.evaluation.expansion import Expansion, Shape


class Removals:
    def __init__(self, root: Config) -> None:
        self._blocks: dict[tuple[ModulePath, Resource | None], tuple[Config, Removed]] = {}
        for config in root.walk():
            for removed in config.module.removed:
                path, resource = (*config.path, *module_path(removed.target.module)), removed.target.resource
                holder = root.descendant(path)
                if holder and (resource is None or resource in holder.module.resources):
                    noun = "resource" if resource else "module"
                    detail = (
                        f"{removed.target} is said to be removed, but is still declared. "
                        "Delete one of the two blocks."
                    )
                    raise error(f"Removed {noun} still exists", detail, removed.block.header)
                self._blocks[path, resource] = config, removed

    def forgets(self, instance: Instance) -> bool:
        found = self.find(instance) if self._blocks else None
        return found is not None and not found[1].destroy

    def find(self, instance: Instance) -> tuple[Config, Removed] | None:
        """The nearest block that speaks for an instance, and the module that holds it."""
        path = module_path(instance.module)
        candidates = [(path, instance.resource), *((path[:depth], None) for depth in range(len(path), 0, -1))]
        return next((self._blocks[each] for each in candidates if each in self._blocks), None)


def reason_for_key(instance: Instance, expansion: Expansion) -> Reason:
    """Why a block that still exists has no such instance."""
    if expansion.shape is Shape.COUNT and isinstance(instance.key, int):
        return Reason.COUNT_INDEX
    if expansion.shape is Shape.EACH and isinstance(instance.key, str):
        return Reason.EACH_KEY
    return (
        Reason.NOT_ENABLED
        if expansion.shape is Shape.SINGLE and instance.key is None
        else Reason.WRONG_REPETITION
    )
