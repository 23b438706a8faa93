from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Nesting(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNSET: _ClassVar[Nesting]
    SINGLE: _ClassVar[Nesting]
    LIST: _ClassVar[Nesting]
    SET: _ClassVar[Nesting]
    MAP: _ClassVar[Nesting]
    GROUP: _ClassVar[Nesting]
UNSET: Nesting
SINGLE: Nesting
LIST: Nesting
SET: Nesting
MAP: Nesting
GROUP: Nesting

class Encoded(_message.Message):
    __slots__ = ("msgpack", "json")
    MSGPACK_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    msgpack: bytes
    json: bytes
    def __init__(self, msgpack: _Optional[bytes] = ..., json: _Optional[bytes] = ...) -> None: ...

class Identity(_message.Message):
    __slots__ = ("value",)
    VALUE_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ...) -> None: ...

class Stored(_message.Message):
    __slots__ = ("json", "flat")
    class FlatEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    JSON_FIELD_NUMBER: _ClassVar[int]
    FLAT_FIELD_NUMBER: _ClassVar[int]
    json: bytes
    flat: _containers.ScalarMap[str, str]
    def __init__(self, json: _Optional[bytes] = ..., flat: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Instant(_message.Message):
    __slots__ = ("seconds", "nanos")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    NANOS_FIELD_NUMBER: _ClassVar[int]
    seconds: int
    nanos: int
    def __init__(self, seconds: _Optional[int] = ..., nanos: _Optional[int] = ...) -> None: ...

class Deferral(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: int
    def __init__(self, reason: _Optional[int] = ...) -> None: ...

class ClientAbilities(_message.Message):
    __slots__ = ("write_only", "computed_blocks")
    WRITE_ONLY_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    write_only: bool
    computed_blocks: bool
    def __init__(self, write_only: bool = ..., computed_blocks: bool = ...) -> None: ...

class ServerAbilities(_message.Message):
    __slots__ = ("plans_destroy", "schema_optional", "moves_state", "generates_config")
    PLANS_DESTROY_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    MOVES_STATE_FIELD_NUMBER: _ClassVar[int]
    GENERATES_CONFIG_FIELD_NUMBER: _ClassVar[int]
    plans_destroy: bool
    schema_optional: bool
    moves_state: bool
    generates_config: bool
    def __init__(self, plans_destroy: bool = ..., schema_optional: bool = ..., moves_state: bool = ..., generates_config: bool = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("name", "key", "index")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    name: str
    key: str
    index: int
    def __init__(self, name: _Optional[str] = ..., key: _Optional[str] = ..., index: _Optional[int] = ...) -> None: ...

class Path(_message.Message):
    __slots__ = ("steps",)
    STEPS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    def __init__(self, steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ("severity", "summary", "detail", "path")
    class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNSET: _ClassVar[Problem.Severity]
        ERROR: _ClassVar[Problem.Severity]
        WARNING: _ClassVar[Problem.Severity]
    UNSET: Problem.Severity
    ERROR: Problem.Severity
    WARNING: Problem.Severity
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    severity: Problem.Severity
    summary: str
    detail: str
    path: Path
    def __init__(self, severity: _Optional[_Union[Problem.Severity, str]] = ..., summary: _Optional[str] = ..., detail: _Optional[str] = ..., path: _Optional[_Union[Path, _Mapping]] = ...) -> None: ...

class Problems(_message.Message):
    __slots__ = ("problems",)
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class Schema(_message.Message):
    __slots__ = ("version", "block")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    version: int
    block: Block
    def __init__(self, version: _Optional[int] = ..., block: _Optional[_Union[Block, _Mapping]] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("attributes", "blocks", "description", "markdown", "deprecated", "deprecation", "computed")
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    DEPRECATED_FIELD_NUMBER: _ClassVar[int]
    DEPRECATION_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.RepeatedScalarFieldContainer[bytes]
    blocks: _containers.RepeatedCompositeFieldContainer[NestedBlock]
    description: str
    markdown: bool
    deprecated: bool
    deprecation: str
    computed: bool
    def __init__(self, attributes: _Optional[_Iterable[bytes]] = ..., blocks: _Optional[_Iterable[_Union[NestedBlock, _Mapping]]] = ..., description: _Optional[str] = ..., markdown: bool = ..., deprecated: bool = ..., deprecation: _Optional[str] = ..., computed: bool = ...) -> None: ...

class NestedBlock(_message.Message):
    __slots__ = ("name", "block", "nesting", "min_items", "max_items", "computed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    NESTING_FIELD_NUMBER: _ClassVar[int]
    MIN_ITEMS_FIELD_NUMBER: _ClassVar[int]
    MAX_ITEMS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    name: str
    block: Block
    nesting: Nesting
    min_items: int
    max_items: int
    computed: bool
    def __init__(self, name: _Optional[str] = ..., block: _Optional[_Union[Block, _Mapping]] = ..., nesting: _Optional[_Union[Nesting, str]] = ..., min_items: _Optional[int] = ..., max_items: _Optional[int] = ..., computed: bool = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("name", "type", "description", "required", "optional", "computed", "sensitive", "markdown", "deprecated", "nested", "write_only", "deprecation")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    SENSITIVE_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    DEPRECATED_FIELD_NUMBER: _ClassVar[int]
    NESTED_FIELD_NUMBER: _ClassVar[int]
    WRITE_ONLY_FIELD_NUMBER: _ClassVar[int]
    DEPRECATION_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: bytes
    description: str
    required: bool
    optional: bool
    computed: bool
    sensitive: bool
    markdown: bool
    deprecated: bool
    nested: NestedAttributes
    write_only: bool
    deprecation: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[bytes] = ..., description: _Optional[str] = ..., required: bool = ..., optional: bool = ..., computed: bool = ..., sensitive: bool = ..., markdown: bool = ..., deprecated: bool = ..., nested: _Optional[_Union[NestedAttributes, _Mapping]] = ..., write_only: bool = ..., deprecation: _Optional[str] = ...) -> None: ...

class Attribute5(_message.Message):
    __slots__ = ("write_only", "deprecation")
    WRITE_ONLY_FIELD_NUMBER: _ClassVar[int]
    DEPRECATION_FIELD_NUMBER: _ClassVar[int]
    write_only: bool
    deprecation: str
    def __init__(self, write_only: bool = ..., deprecation: _Optional[str] = ...) -> None: ...

class NestedAttributes(_message.Message):
    __slots__ = ("attributes", "nesting")
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    NESTING_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.RepeatedScalarFieldContainer[bytes]
    nesting: Nesting
    def __init__(self, attributes: _Optional[_Iterable[bytes]] = ..., nesting: _Optional[_Union[Nesting, str]] = ...) -> None: ...

class ActionSchema(_message.Message):
    __slots__ = ("schema",)
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    schema: bytes
    def __init__(self, schema: _Optional[bytes] = ...) -> None: ...

class IdentityAttribute(_message.Message):
    __slots__ = ("name", "type", "required", "optional", "description")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: bytes
    required: bool
    optional: bool
    description: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[bytes] = ..., required: bool = ..., optional: bool = ..., description: _Optional[str] = ...) -> None: ...

class IdentitySchema(_message.Message):
    __slots__ = ("version", "attributes")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    version: int
    attributes: _containers.RepeatedCompositeFieldContainer[IdentityAttribute]
    def __init__(self, version: _Optional[int] = ..., attributes: _Optional[_Iterable[_Union[IdentityAttribute, _Mapping]]] = ...) -> None: ...

class Parameter(_message.Message):
    __slots__ = ("name", "type", "allow_null", "allow_unknown", "description")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_NULL_FIELD_NUMBER: _ClassVar[int]
    ALLOW_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: bytes
    allow_null: bool
    allow_unknown: bool
    description: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[bytes] = ..., allow_null: bool = ..., allow_unknown: bool = ..., description: _Optional[str] = ...) -> None: ...

class Returns(_message.Message):
    __slots__ = ("type",)
    TYPE_FIELD_NUMBER: _ClassVar[int]
    type: bytes
    def __init__(self, type: _Optional[bytes] = ...) -> None: ...

class Function(_message.Message):
    __slots__ = ("parameters", "variadic", "returns", "summary", "description", "deprecation")
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    VARIADIC_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DEPRECATION_FIELD_NUMBER: _ClassVar[int]
    parameters: _containers.RepeatedCompositeFieldContainer[Parameter]
    variadic: Parameter
    returns: Returns
    summary: str
    description: str
    deprecation: str
    def __init__(self, parameters: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., variadic: _Optional[_Union[Parameter, _Mapping]] = ..., returns: _Optional[_Union[Returns, _Mapping]] = ..., summary: _Optional[str] = ..., description: _Optional[str] = ..., deprecation: _Optional[str] = ...) -> None: ...

class SchemaReply(_message.Message):
    __slots__ = ("provider", "resources", "data_sources", "problems", "provider_meta", "abilities", "functions", "ephemerals", "lists", "actions")
    class ResourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class DataSourcesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class FunctionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Function
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Function, _Mapping]] = ...) -> None: ...
    class EphemeralsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class ListsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class ActionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ActionSchema
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ActionSchema, _Mapping]] = ...) -> None: ...
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    DATA_SOURCES_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_META_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    EPHEMERALS_FIELD_NUMBER: _ClassVar[int]
    LISTS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    provider: Schema
    resources: _containers.ScalarMap[str, bytes]
    data_sources: _containers.ScalarMap[str, bytes]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    provider_meta: Schema
    abilities: ServerAbilities
    functions: _containers.MessageMap[str, Function]
    ephemerals: _containers.ScalarMap[str, bytes]
    lists: _containers.ScalarMap[str, bytes]
    actions: _containers.MessageMap[str, ActionSchema]
    def __init__(self, provider: _Optional[_Union[Schema, _Mapping]] = ..., resources: _Optional[_Mapping[str, bytes]] = ..., data_sources: _Optional[_Mapping[str, bytes]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., provider_meta: _Optional[_Union[Schema, _Mapping]] = ..., abilities: _Optional[_Union[ServerAbilities, _Mapping]] = ..., functions: _Optional[_Mapping[str, Function]] = ..., ephemerals: _Optional[_Mapping[str, bytes]] = ..., lists: _Optional[_Mapping[str, bytes]] = ..., actions: _Optional[_Mapping[str, ActionSchema]] = ...) -> None: ...

class IdentitySchemaReply(_message.Message):
    __slots__ = ("schemas", "problems")
    class SchemasEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: IdentitySchema
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[IdentitySchema, _Mapping]] = ...) -> None: ...
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    schemas: _containers.MessageMap[str, IdentitySchema]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, schemas: _Optional[_Mapping[str, IdentitySchema]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ("protocol", "schema", "identities")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    IDENTITIES_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    schema: SchemaReply
    identities: IdentitySchemaReply
    def __init__(self, protocol: _Optional[int] = ..., schema: _Optional[_Union[SchemaReply, _Mapping]] = ..., identities: _Optional[_Union[IdentitySchemaReply, _Mapping]] = ...) -> None: ...

class ValidateProviderRequest(_message.Message):
    __slots__ = ("config",)
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: Encoded
    def __init__(self, config: _Optional[_Union[Encoded, _Mapping]] = ...) -> None: ...

class ValidateProviderReply(_message.Message):
    __slots__ = ("problems",)
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class ConfigureRequest(_message.Message):
    __slots__ = ("terraform_version", "config", "abilities")
    TERRAFORM_VERSION_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    terraform_version: str
    config: Encoded
    abilities: ClientAbilities
    def __init__(self, terraform_version: _Optional[str] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ...) -> None: ...

class StopReply(_message.Message):
    __slots__ = ("error",)
    ERROR_FIELD_NUMBER: _ClassVar[int]
    error: str
    def __init__(self, error: _Optional[str] = ...) -> None: ...

class ConfigRequest(_message.Message):
    __slots__ = ("type", "config", "abilities")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    type: str
    config: Encoded
    abilities: ClientAbilities
    def __init__(self, type: _Optional[str] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ...) -> None: ...

class UpgradeRequest(_message.Message):
    __slots__ = ("type", "version", "stored")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    type: str
    version: int
    stored: Stored
    def __init__(self, type: _Optional[str] = ..., version: _Optional[int] = ..., stored: _Optional[_Union[Stored, _Mapping]] = ...) -> None: ...

class UpgradeReply(_message.Message):
    __slots__ = ("value", "problems")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class UpgradeIdentityReply(_message.Message):
    __slots__ = ("identity", "problems")
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    identity: Identity
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, identity: _Optional[_Union[Identity, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class MoveRequest(_message.Message):
    __slots__ = ("source_provider", "source_type", "version", "stored", "type", "private", "identity", "identity_version")
    SOURCE_PROVIDER_FIELD_NUMBER: _ClassVar[int]
    SOURCE_TYPE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_VERSION_FIELD_NUMBER: _ClassVar[int]
    source_provider: str
    source_type: str
    version: int
    stored: Stored
    type: str
    private: bytes
    identity: Stored
    identity_version: int
    def __init__(self, source_provider: _Optional[str] = ..., source_type: _Optional[str] = ..., version: _Optional[int] = ..., stored: _Optional[_Union[Stored, _Mapping]] = ..., type: _Optional[str] = ..., private: _Optional[bytes] = ..., identity: _Optional[_Union[Stored, _Mapping]] = ..., identity_version: _Optional[int] = ...) -> None: ...

class MoveReply(_message.Message):
    __slots__ = ("value", "problems", "private", "identity")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    private: bytes
    identity: Identity
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., private: _Optional[bytes] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("type", "value", "private", "meta", "abilities", "identity")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    type: str
    value: Encoded
    private: bytes
    meta: Encoded
    abilities: ClientAbilities
    identity: Identity
    def __init__(self, type: _Optional[str] = ..., value: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., meta: _Optional[_Union[Encoded, _Mapping]] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ReadReply(_message.Message):
    __slots__ = ("value", "problems", "private", "deferral", "identity")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    private: bytes
    deferral: Deferral
    identity: Identity
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., private: _Optional[bytes] = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class PlanRequest(_message.Message):
    __slots__ = ("type", "prior", "proposed", "config", "private", "meta", "abilities", "identity")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    PROPOSED_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    type: str
    prior: Encoded
    proposed: Encoded
    config: Encoded
    private: bytes
    meta: Encoded
    abilities: ClientAbilities
    identity: Identity
    def __init__(self, type: _Optional[str] = ..., prior: _Optional[_Union[Encoded, _Mapping]] = ..., proposed: _Optional[_Union[Encoded, _Mapping]] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., meta: _Optional[_Union[Encoded, _Mapping]] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class PlanReply(_message.Message):
    __slots__ = ("value", "requires_replace", "private", "problems", "legacy", "deferral", "identity")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REQUIRES_REPLACE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    LEGACY_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    requires_replace: _containers.RepeatedCompositeFieldContainer[Path]
    private: bytes
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    legacy: bool
    deferral: Deferral
    identity: Identity
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., requires_replace: _Optional[_Iterable[_Union[Path, _Mapping]]] = ..., private: _Optional[bytes] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., legacy: bool = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ApplyRequest(_message.Message):
    __slots__ = ("type", "prior", "planned", "config", "private", "meta", "identity")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    PLANNED_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    type: str
    prior: Encoded
    planned: Encoded
    config: Encoded
    private: bytes
    meta: Encoded
    identity: Identity
    def __init__(self, type: _Optional[str] = ..., prior: _Optional[_Union[Encoded, _Mapping]] = ..., planned: _Optional[_Union[Encoded, _Mapping]] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., meta: _Optional[_Union[Encoded, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ApplyReply(_message.Message):
    __slots__ = ("value", "private", "problems", "legacy", "identity")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    LEGACY_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    private: bytes
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    legacy: bool
    identity: Identity
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., legacy: bool = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ImportRequest(_message.Message):
    __slots__ = ("type", "id", "abilities", "identity")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    type: str
    id: str
    abilities: ClientAbilities
    identity: Identity
    def __init__(self, type: _Optional[str] = ..., id: _Optional[str] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class Imported(_message.Message):
    __slots__ = ("type", "value", "private", "identity")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    type: str
    value: Encoded
    private: bytes
    identity: Identity
    def __init__(self, type: _Optional[str] = ..., value: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., identity: _Optional[_Union[Identity, _Mapping]] = ...) -> None: ...

class ImportReply(_message.Message):
    __slots__ = ("objects", "problems", "deferral")
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    objects: _containers.RepeatedCompositeFieldContainer[Imported]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    deferral: Deferral
    def __init__(self, objects: _Optional[_Iterable[_Union[Imported, _Mapping]]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ...) -> None: ...

class GenerateRequest(_message.Message):
    __slots__ = ("type", "value")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    type: str
    value: Encoded
    def __init__(self, type: _Optional[str] = ..., value: _Optional[_Union[Encoded, _Mapping]] = ...) -> None: ...

class GenerateReply(_message.Message):
    __slots__ = ("config", "problems")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    config: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, config: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class DataRequest(_message.Message):
    __slots__ = ("type", "config", "meta", "abilities")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    ABILITIES_FIELD_NUMBER: _ClassVar[int]
    type: str
    config: Encoded
    meta: Encoded
    abilities: ClientAbilities
    def __init__(self, type: _Optional[str] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., meta: _Optional[_Union[Encoded, _Mapping]] = ..., abilities: _Optional[_Union[ClientAbilities, _Mapping]] = ...) -> None: ...

class DataReply(_message.Message):
    __slots__ = ("value", "problems", "deferral")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    deferral: Deferral
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ...) -> None: ...

class OpenReply(_message.Message):
    __slots__ = ("problems", "renew_at", "value", "private", "deferral")
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    RENEW_AT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    renew_at: Instant
    value: Encoded
    private: bytes
    deferral: Deferral
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., renew_at: _Optional[_Union[Instant, _Mapping]] = ..., value: _Optional[_Union[Encoded, _Mapping]] = ..., private: _Optional[bytes] = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ...) -> None: ...

class LeaseRequest(_message.Message):
    __slots__ = ("type", "private")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    type: str
    private: bytes
    def __init__(self, type: _Optional[str] = ..., private: _Optional[bytes] = ...) -> None: ...

class RenewReply(_message.Message):
    __slots__ = ("problems", "renew_at", "private")
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    RENEW_AT_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    renew_at: Instant
    private: bytes
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., renew_at: _Optional[_Union[Instant, _Mapping]] = ..., private: _Optional[bytes] = ...) -> None: ...

class ValidateListRequest(_message.Message):
    __slots__ = ("type", "config", "with_values", "limit")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    WITH_VALUES_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    type: str
    config: Encoded
    with_values: Encoded
    limit: Encoded
    def __init__(self, type: _Optional[str] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., with_values: _Optional[_Union[Encoded, _Mapping]] = ..., limit: _Optional[_Union[Encoded, _Mapping]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("type", "config", "with_values", "limit")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    WITH_VALUES_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    type: str
    config: Encoded
    with_values: bool
    limit: int
    def __init__(self, type: _Optional[str] = ..., config: _Optional[_Union[Encoded, _Mapping]] = ..., with_values: bool = ..., limit: _Optional[int] = ...) -> None: ...

class ListEvent(_message.Message):
    __slots__ = ("identity", "display_name", "value", "problems")
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    DISPLAY_NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    identity: Identity
    display_name: str
    value: Encoded
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, identity: _Optional[_Union[Identity, _Mapping]] = ..., display_name: _Optional[str] = ..., value: _Optional[_Union[Encoded, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class PlanActionReply(_message.Message):
    __slots__ = ("problems", "deferral")
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    DEFERRAL_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    deferral: Deferral
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., deferral: _Optional[_Union[Deferral, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("message",)
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    message: str
    def __init__(self, message: _Optional[str] = ...) -> None: ...

class ActionEvent(_message.Message):
    __slots__ = ("progress", "completed")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    COMPLETED_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    completed: Problems
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., completed: _Optional[_Union[Problems, _Mapping]] = ...) -> None: ...

class CallRequest(_message.Message):
    __slots__ = ("name", "arguments")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    arguments: _containers.RepeatedCompositeFieldContainer[Encoded]
    def __init__(self, name: _Optional[str] = ..., arguments: _Optional[_Iterable[_Union[Encoded, _Mapping]]] = ...) -> None: ...

class CallError(_message.Message):
    __slots__ = ("text", "argument")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    text: str
    argument: int
    def __init__(self, text: _Optional[str] = ..., argument: _Optional[int] = ...) -> None: ...

class CallReply(_message.Message):
    __slots__ = ("value", "error")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    value: Encoded
    error: CallError
    def __init__(self, value: _Optional[_Union[Encoded, _Mapping]] = ..., error: _Optional[_Union[CallError, _Mapping]] = ...) -> None: ...

class FunctionsReply(_message.Message):
    __slots__ = ("functions", "problems")
    class FunctionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Function
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Function, _Mapping]] = ...) -> None: ...
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    functions: _containers.MessageMap[str, Function]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, functions: _Optional[_Mapping[str, Function]] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Output(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...
