"""The names of modules, resources, instances and providers, with one type for each level."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import cache
from typing import NamedTuple, TypeAlias

from trueup.base.diagnostics import TrueupError, error
from trueup.base.quoting import ESCAPES, quote

Key: TypeAlias = int | str | None
"""A `count` index, a `for_each` key, or None for a block that doesn't repeat."""

ModulePath: TypeAlias = tuple[str, ...]
"""The calls that lead to a module in the configuration. The root is `()`."""

ModuleInstance: TypeAlias = tuple[tuple[str, Key], ...]
"""The calls, each with its key, that lead to one instance of a module. The root is `()`."""

DEFAULT_REGISTRY = "registry.terraform.io"
OPENTOFU_REGISTRY = "registry.opentofu.org"


class Mode(StrEnum):
    MANAGED = "managed"
    DATA = "data"
    EPHEMERAL = "ephemeral"
    ACTION = "action"
    LIST = "list"


class Resource(NamedTuple):
    """A block, as its own module names it."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        prefix = "" if self.mode is Mode.MANAGED else f"{self.mode}."
        return f"{prefix}{self.type}.{self.name}"


class ConfigResource(NamedTuple):
    """A block anywhere in the configuration, however often its module repeats."""

    module: ModulePath
    resource: Resource

    def __str__(self) -> str:
        return "".join(f"module.{name}." for name in self.module) + str(self.resource)


class AbsResource(NamedTuple):
    """A block in one instance of its module."""

    module: ModuleInstance
    resource: Resource

    def __str__(self) -> str:
        return _within(self.module, str(self.resource))


class Instance(NamedTuple):
    """One instance of a block."""

    module: ModuleInstance
    resource: Resource
    key: Key = None

    @classmethod
    def parse(cls, text: str) -> Instance:
        module, resource, key = Target.parse(text)
        if resource is None:
            raise error("Invalid address", f"{text} is a module. Give the address of a resource instance.")
        return cls(module, resource, key)

    @property
    def owner(self) -> AbsResource:
        return AbsResource(self.module, self.resource)

    @property
    def block(self) -> ConfigResource:
        return ConfigResource(module_path(self.module), self.resource)

    def sort_key(self) -> tuple[object, ...]:
        """The peers' order: shallow modules first, data sources before resources, indexes by number."""
        module = [(name, key_order(key)) for name, key in self.module]
        return len(module), module, *self.resource, key_order(self.key)

    def __str__(self) -> str:
        return _within(self.module, f"{self.resource}{key_text(self.key)}")


class Target(NamedTuple):
    """A module, block or instance that a user names. With no last key, it means every key."""

    module: ModuleInstance
    resource: Resource | None = None
    key: Key = None

    @classmethod
    def parse(cls, text: str) -> Target:
        steps = _steps(text)
        module = []
        while len(steps) >= 2 and steps[0] == ("module", None):
            module.append(steps[1])
            del steps[:2]
        if not steps:
            return cls(tuple(module))
        mode = Mode.MANAGED
        if len(steps) == 3 and steps[0][1] is None and steps[0][0] in MODE_PREFIXES:
            mode = MODE_PREFIXES[steps.pop(0)[0]]
        if len(steps) != 2 or steps[0][1] is not None or steps[0][0] == "data":
            raise _invalid(text)
        return cls(tuple(module), Resource(mode, steps[0][0], steps[1][0]), steps[1][1])

    def contains(self, instance: Instance) -> bool:
        if self.resource is not None:
            return self[:2] == instance[:2] and self.key in (None, instance.key)
        return self.contains_module(instance.module)

    def contains_module(self, module: ModuleInstance) -> bool:
        """Whether this names that module instance, or one above it, as a whole."""
        depth = len(self.module)
        if self.resource is not None or len(module) < depth:
            return False
        if depth == 0:
            return True
        name, key = self.module[-1]
        found_name, found_key = module[depth - 1]
        return module[: depth - 1] == self.module[:-1] and name == found_name and key in (None, found_key)

    def __str__(self) -> str:
        if self.resource is None:
            return module_text(self.module)
        return str(Instance(self.module, self.resource, self.key))


class ObjectAddress(NamedTuple):
    """An instance's current object, or one that was deposed when its replacement was created."""

    instance: Instance
    deposed: str | None = None

    def sort_key(self) -> tuple[object, ...]:
        return self.instance.sort_key(), self.deposed or ""

    def __str__(self) -> str:
        return f"{self.instance} (deposed object {self.deposed})" if self.deposed else str(self.instance)


class ProviderSource(NamedTuple):
    """A provider. The two public registries count as one, under `DEFAULT_REGISTRY`."""

    host: str
    namespace: str
    type: str

    @classmethod
    def parse(cls, text: str) -> ProviderSource:
        match = _PROVIDER_SOURCE.fullmatch(text.lower())
        if not match:
            raise error(
                "Invalid provider source string",
                f'"{text}" is not a provider source. Write it as "[hostname/][namespace/]name".',
            )
        host, namespace, name = match.groups()
        public = host in (None, OPENTOFU_REGISTRY)
        return cls(DEFAULT_REGISTRY if public else host, namespace or "hashicorp", name)

    @classmethod
    def implied(cls, local_name: str) -> ProviderSource:
        """The provider that a name stands for when `required_providers` doesn't list it."""
        return (
            TERRAFORM_PROVIDER
            if local_name == "terraform"
            else cls(DEFAULT_REGISTRY, "hashicorp", local_name)
        )

    @property
    def is_legacy(self) -> bool:
        """Whether it comes from before Terraform 0.13, when providers had no namespace."""
        return self.namespace == "-"

    @property
    def short(self) -> str:
        return f"{self.namespace}/{self.type}" if self.host == DEFAULT_REGISTRY else str(self)

    def __str__(self) -> str:
        return "/".join(self)


TERRAFORM_PROVIDER = ProviderSource("terraform.io", "builtin", "terraform")


class ProviderConfig(NamedTuple):
    """One configuration of a provider: a `provider` block, or one key of its `for_each`."""

    module: ModulePath
    source: ProviderSource
    alias: str | None = None
    key: Key = None

    @staticmethod
    @cache
    def parse(text: str) -> ProviderConfig:
        match = _PROVIDER_CONFIG.fullmatch(_LEGACY_PROVIDER.sub(r'\1provider["-/\2"]', text))
        if not match:
            raise error(
                "Invalid provider address", f'{text} is not of the form provider["host/namespace/name"].'
            )
        module, source, rest = match.groups()
        alias, key = _steps(rest)[0] if rest else (None, None)
        return ProviderConfig(tuple(module.split(".")[1::2]), ProviderSource.parse(source), alias, key)

    def __str__(self) -> str:
        module = "".join(f"module.{name}." for name in self.module)
        return (
            f'{module}provider["{self.source}"]{f".{self.alias}" if self.alias else ""}{key_text(self.key)}'
        )


def module_path(module: ModuleInstance) -> ModulePath:
    return tuple([name for name, _ in module])


def module_path_text(path: ModulePath) -> str:
    return ".".join(f"module.{name}" for name in path)


def module_text(module: ModuleInstance) -> str:
    return ".".join([f"module.{name}{key_text(key)}" for name, key in module])


def key_order(key: Key) -> tuple[int, int | str]:
    if key is None:
        return 0, 0
    return (1 if isinstance(key, int) else 2), key


def key_text(key: Key) -> str:
    if key is None:
        return ""
    return f"[{key if isinstance(key, int) else quote(key)}]"


MODE_PREFIXES = {"resource": Mode.MANAGED} | {mode.value: mode for mode in Mode if mode is not Mode.MANAGED}
"""By the type of block, which may also start an address."""
_STEP = re.compile(
    r'\s*([^\W\d][\w-]*)\s*(?:\[\s*(?:([0-9]{1,18})|"((?:[^"\\\n]|\\.)*)")\s*\])?\s*(\.(?!\Z)|\Z)'
)
_PROVIDER_SOURCE = re.compile(r"(?:(?:([\w.-]+(?::\d+)?)/)?([\w-]+)/)?([^\W_](?:[\w-]*[^\W_])?)")
_PROVIDER_CONFIG = re.compile(r'((?:module\.[\w-]+\.)*)provider\["([^"]+)"\](?:\.(.+))?')
# Terraform 0.12 wrote `provider.aws`, which later versions read as the provider `-/aws`.
_LEGACY_PROVIDER = re.compile(r"^((?:module\.[\w-]+\.)*)provider\.([\w-]+)")
_ESCAPED = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)|\$\$\{|%%\{")
_UNESCAPES = {escaped: plain for plain, escaped in ESCAPES.items()} | {"$${": "${", "%%{": "%{"}


def _within(module: ModuleInstance, name: str) -> str:
    return f"{module_text(module)}.{name}" if module else name


def _steps(text: str) -> list[tuple[str, Key]]:
    def unescape(found: re.Match[str]) -> str:
        if found[0] in _UNESCAPES:
            return _UNESCAPES[found[0]]
        if len(found[0]) == 2:
            raise _invalid(text)
        return chr(int(found[0][2:], 16))

    steps: list[tuple[str, Key]] = []
    offset = 0
    while match := _STEP.match(text, offset):
        name, index, quoted, dot = match.groups()
        steps.append((name, int(index) if index else quoted and _ESCAPED.sub(unescape, quoted)))
        if not dot:
            return steps
        offset = match.end()
    raise _invalid(text)


def _invalid(text: str) -> TrueupError:
    return error(
        "Invalid address",
        f"{text!r} is not the address of a module or a resource. Write it like aws_instance.web, "
        'aws_instance.web[0] or module.app["blue"].aws_instance.web, quoted for your shell.',
    )
