"""A plan: what was found, and what an apply will do about it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, StrEnum
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig, ProviderSource, Target
from trueup.config.model import Config
from trueup.schema import ProviderSchema, ResourceSchema
from trueup.state.format.model import State
from trueup.values.paths import Path, Pin
from trueup.values.value import Value


class Action(Enum):
    """Each value is the `actions` list of the peers' JSON plan."""

    NOOP = ("no-op",)
    CREATE = ("create",)
    READ = ("read",)
    UPDATE = ("update",)
    DELETE = ("delete",)
    DELETE_THEN_CREATE = ("delete", "create")
    CREATE_THEN_DELETE = ("create", "delete")
    FORGET = ("forget",)
    FORGET_THEN_CREATE = ("forget", "create")

    @property
    def replaces(self) -> bool:
        return len(self.value) == 2

    @property
    def deletes(self) -> bool:
        return "delete" in self.value

    @property
    def creates(self) -> bool:
        return "create" in self.value

    @property
    def forgets(self) -> bool:
        return "forget" in self.value


class Reason(StrEnum):
    """Each value is an `action_reason` of the peers' JSON plan."""

    TAINTED = "replace_because_tainted"
    CANNOT_UPDATE = "replace_because_cannot_update"
    REQUESTED = "replace_by_request"
    TRIGGERED = "replace_by_triggers"
    NO_BLOCK = "delete_because_no_resource_config"
    NO_MODULE = "delete_because_no_module"
    WRONG_REPETITION = "delete_because_wrong_repetition"
    COUNT_INDEX = "delete_because_count_index"
    EACH_KEY = "delete_because_each_key"
    NOT_ENABLED = "delete_because_enabled_false"
    NO_MOVE_TARGET = "delete_because_no_move_target"
    KEPT_BY_CODE = "forgot_because_lifecycle_destroy_in_config"
    KEPT_BY_STATE = "forgot_because_lifecycle_destroy_in_state"
    CONFIG_UNKNOWN = "read_because_config_unknown"
    DEPENDENCY_PENDING = "read_because_dependency_pending"
    CHECK_NESTED = "read_because_check_nested"


@dataclass(slots=True, eq=False)
class Change:
    """What happens to one object. Both values carry their sensitive marks, the schema's included."""

    address: Instance
    provider: ProviderConfig
    action: Action
    before: Value
    after: Value
    deposed: str | None = None
    moved_from: Instance | None = None
    reason: Reason | None = None
    replace_paths: tuple[Path, ...] = ()
    private: bytes = b""
    before_identity: Value | None = None
    after_identity: Value | None = None
    importing: str | Value | None = None
    """The ID or the identity that the object is imported by."""
    generated_config: str | None = None

    @property
    def object(self) -> ObjectAddress:
        return ObjectAddress(self.address, self.deposed)

    @property
    def drops_data(self) -> bool:
        """A destroy takes data sources out of state, which is nothing to show or approve."""
        return self.address.resource.mode is Mode.DATA and self.action is Action.DELETE

    @property
    def is_kept(self) -> bool:
        """Whether it would be a delete, but for `destroy = false` in the object's own block."""
        return self.reason in (Reason.KEPT_BY_CODE, Reason.KEPT_BY_STATE)

    @property
    def is_noop(self) -> bool:
        return self.action is Action.NOOP and self.moved_from is None and self.importing is None


@dataclass(slots=True, eq=False)
class OutputChange:
    """What happens to a root output. A sensitive side is marked as a whole, and a missing one is null."""

    name: str
    action: Action
    before: Value
    after: Value


@dataclass(slots=True, eq=False)
class Invocation:
    """One run of an `action` block, for a resource's lifecycle event or for `-invoke`."""

    address: Instance
    provider: ProviderConfig
    config: Value
    trigger: Instance | None = None
    event: str | None = None
    """Such as `after_create`. None for `-invoke`, whose `trigger` is only what `caller` stands for."""
    trigger_index: int = 0
    action_index: int = 0


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"
    UNKNOWN = "unknown"


class CheckedObject(NamedTuple):
    address: str
    status: Status
    messages: tuple[str, ...] = ()


class CheckResult(NamedTuple):
    """How the conditions of one block fared, in each of its instances."""

    kind: str
    """`resource`, `output`, `check` or `var`, as in the state file."""
    address: str
    status: Status
    objects: tuple[CheckedObject, ...] = ()


class PlanMode(StrEnum):
    NORMAL = "normal"
    DESTROY = "destroy"
    REFRESH_ONLY = "refresh-only"


@dataclass(frozen=True)
class PlanOptions:
    mode: PlanMode = PlanMode.NORMAL
    refresh: bool = True
    targets: tuple[Target, ...] = ()
    excludes: tuple[Target, ...] = ()
    replace: tuple[Instance, ...] = ()
    invoke: tuple[Target, ...] = ()
    generate_config: bool = False
    """Write configuration for imports that have no resource block."""
    minimal_refresh: bool = False
    """Read only the objects that would change, going by the state."""
    own_targets: bool = False
    """trueup chose the targets, so what they leave out still passes on its `create_before_destroy`."""

    @property
    def is_partial(self) -> bool:
        return bool(self.targets or self.excludes)

    @property
    def may_leave_uncreated(self) -> bool:
        """Whether an instance that the code declares may still not exist after the apply."""
        return self.mode is PlanMode.REFRESH_ONLY or (self.mode is PlanMode.NORMAL and self.is_partial)


@dataclass(eq=False)
class Plan:
    options: PlanOptions
    timestamp: datetime
    variables: dict[str, Value]
    """The root's, as given or defaulted, before conversion. Ephemeral ones are marked, and never saved."""
    previous_state: State
    """What the last run left, at its new addresses and in the current schemas."""
    prior_state: State
    """The same after the refresh, with imported objects and fresh data sources. An apply starts from it."""
    schemas: Mapping[ProviderSource, ProviderSchema]
    changes: list[Change] = field(default_factory=list)
    """In address order, with those that change nothing. Data sources that were read are not among them."""
    drift: list[Change] = field(default_factory=list)
    """From `previous_state` to `prior_state`, for each managed object that differs."""
    outputs: dict[str, OutputChange] = field(default_factory=dict)
    module_outputs: dict[str, Value] = field(default_factory=dict)
    """Those of called modules that are wholly known and not ephemeral, by address. An apply keeps them."""
    invocations: list[Invocation] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)
    relevant: list[tuple[Instance, Path]] = field(default_factory=list)
    """The attributes that the changes refer to. Drift elsewhere is left out of the printed plan."""
    file_hashes: dict[str, str] = field(default_factory=dict)
    """What the file functions read, so that an apply can refuse files that have changed since."""
    generated: dict[Instance, str] = field(default_factory=dict)
    """The block written for each import that had none, even where it then failed to plan."""
    unsettled: list[str] = field(default_factory=list)
    """The addresses at which an earlier run may have left objects that the state lacks."""
    undoes: list[str] = field(default_factory=list)
    """The changes made by hand that it undoes, such as `aws_s3_bucket.logs.tags["Owner"]`."""
    unread: list[Instance] = field(default_factory=list)
    """The objects that `minimal_refresh` left unread, which may not be as `prior_state` has them."""
    errored: bool = False
    config: Config | None = None
    """The code that it was made from, which an apply evaluates. A saved plan loads it from its own files."""
    pins: dict[Instance, Sequence[Pin]] = field(default_factory=dict)
    """Values that stand in for parts of configurations. A plan that has any is never saved."""

    def schema(self, provider: ProviderConfig, address: Instance) -> ResourceSchema:
        return self.schemas[provider.source].types[address.resource.mode][address.resource.type]

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to approve: what `-detailed-exitcode` reports."""
        if self.invocations or any(output.action is not Action.NOOP for output in self.outputs.values()):
            return True
        if self.options.mode is PlanMode.REFRESH_ONLY:
            return bool(self.drift)
        return any(not change.is_noop and not change.drops_data for change in self.changes)
