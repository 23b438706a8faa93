"""The invariants. Each is judged by the cloud's true list, and by what a user of trueup can see."""

from collections import Counter

from tests.model.configuration import ADDRESS, label_of


class Violation(AssertionError):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Approval:
    """What a plan showed. `ids_read` is the state that it was made from, since a plan reads every object."""

    def __init__(self, process, ids_read):
        self.ids_read = ids_read
        self.actions = [
            (message["change"]["action"], label_of(message["change"]["resource"]["addr"]))
            for message in process.messages("planned_change")
        ]
        self.ids_to_delete = ids_read
        """Those that it can have meant. A saved plan narrows this to the exact ones."""
        self._deleted = set()

    def check_delete(self, vm, cloud):
        """Nothing is deleted that the plan didn't list."""
        self._deleted.add(vm.id)
        listed = sum(self.actions.count((action, vm.label)) for action in ("delete", "replace"))
        deleted = sum(cloud.labels[id] == vm.label for id in self._deleted)
        if deleted > listed or vm.id not in self.ids_to_delete:
            raise Violation("deleted unasked", f"{vm.id} is not in the plan, {self.actions}")

    def check_create(self, label, cloud, ids_given_in_this_run):
        """An object whose ID trueup holds is not created again, other than to replace one in the state."""
        if not {("create", label), ("replace", label)} & set(self.actions):
            raise Violation("created unasked", f"{label} is not in the plan, {self.actions}")
        for vm in cloud.vms.values():
            overlooked = vm.held and vm.id not in self.ids_read and ("create", label) in self.actions
            if vm.label == label and not vm.excuse and (overlooked or vm.id in ids_given_in_this_run):
                raise Violation("made twice", f"{label} is created, though trueup had the ID {vm.id}")


def names_objects(diagnostic):
    """Whether a warning or an error names objects that the state lacks, and says what to do."""
    return "state recover" in diagnostic["detail"] and bool(ADDRESS.search(diagnostic["detail"]))


def advice_in(process):
    """A refusal repeats what the warnings list, so it counts only where there are none."""
    naming = list(filter(names_objects, process.diagnostics()))
    warnings = [diagnostic for diagnostic in naming if diagnostic["severity"] == "warning"]
    return "\n".join(diagnostic["detail"] for diagnostic in warnings or naming)


def check_all_accounted_for(cloud, ids_in_state, advice):
    """Every true object is in the state, or named: by its ID, or by a mention of its address for it alone."""
    mentions = Counter()
    for line in advice.splitlines():
        is_import_block = line.strip().startswith("to ")
        if ADDRESS.search(line) and not is_import_block and not any(id in line for id in cloud.labels):
            mentions[label_of(line)] += 1
    unknown = [vm for vm in cloud.vms.values() if not (vm.id in ids_in_state or vm.id in advice or vm.excuse)]
    for label in Counter(vm.label for vm in unknown) - mentions:
        ids = [vm.id for vm in unknown if vm.label == label]
        raise Violation("forgotten", f"the state lacks {ids}, and the plan names {mentions[label]} of them")


def check_converged(cloud, configuration, stored_ids):
    """The code, the stored state and the cloud agree."""
    wanted = sorted(
        (label, block.image, block.size) for block in configuration.blocks for label in block.instances()
    )
    existing = sorted((vm.label, vm.settings["image"], vm.settings["size"]) for vm in cloud.vms.values())
    if wanted != existing or stored_ids != set(cloud.vms):
        detail = f"the code has {wanted}, the cloud {existing}, and the state {sorted(stored_ids)}"
        raise Violation("not converged", detail)
