"""`.terraform/terraform.tfstate`, where `init` leaves the backend's settings for any of the tools to use."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from trueup import schema
from trueup.base.addresses import OPENTOFU_REGISTRY
from trueup.base.diagnostics import TrueupError, error
from trueup.base.workdir import Workdir
from trueup.install.packages.lockfile import read_keeper, read_locks
from trueup.state.backend import BackendModule
from trueup.values import json as typed_json
from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.types import BOOL, NUMBER, STRING, Kind
from trueup.values.value import NULL, Value
from trueup.version import TERRAFORM_VERSION

_NAME = "terraform.tfstate"

_Shape = Mapping[str, Any]
"""The names of the settings that one tool knows. A nested setting's entry is its own shape, or a list of
that if the tool keeps the block as a list."""


class SavedBackend(NamedTuple):
    type: str
    config: dict[str, Any]
    hash: int
    """Of the block alone, which tells whether it has been edited since `-backend-config` was laid over it."""

    def settings(self, block: schema.Block) -> Value:
        try:
            return typed_json.from_typed(_known(self.config, block), block.type)
        except ValueError as problem:
            raise _unreadable(str(problem)) from None

    def was_made_from(self, declared: Value, module: BackendModule) -> bool:
        # A peer lists every setting that it knows, so its hash can be checked whichever version it is.
        shapes = [self.config, *_shapes(module)]
        return any(
            _fits(declared, shape) and _hash(self.type, declared, shape) == self.hash for shape in shapes
        )


def read_saved(workdir: Workdir) -> SavedBackend | None:
    try:
        data = (workdir.data_dir / _NAME).read_bytes()
        document = typed_json.loads(data) if data.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as problem:
        raise _unreadable(str(problem)) from None
    match document:
        case {"backend": {"type": str(type), "config": dict(config)} as backend} if type:
            return SavedBackend(type, config, backend.get("hash", 0))
        case dict() if not document.get("backend"):
            return None
    raise _unreadable("its backend has no type or no settings")


def write_saved(workdir: Workdir, type: str, declared: Value, settings: Value, module: BackendModule) -> None:
    # The peers know different settings and so hash differently. One has to be chosen, and the other only
    # needs -backend-config again. Each refuses a setting that it doesn't know, even if it is null.
    terraform, opentofu = _shapes(module)
    lists = [name for name, part in opentofu.items() if isinstance(part, list)]
    # Terraform can do without its own hash there, but OpenTofu takes a missing list for a changed one.
    suits_both = bool(lists) and all(settings.data[name].is_null for name in lists)
    host = _locked_registry(workdir) or (OPENTOFU_REGISTRY if suits_both else None)
    shapes = [opentofu, terraform] if host == OPENTOFU_REGISTRY else [terraform, opentofu]
    shape = next((shape for shape in shapes if _fits(settings, shape)), _shape(module.SCHEMA, frozenset()))
    config = _without_nulls(typed_json.to_typed(settings, module.SCHEMA.type), module.SCHEMA)
    if not any(_fits(settings, shape) for shape in shapes):
        config = typed_json.to_typed(settings, module.SCHEMA.type)
    if shape is opentofu:
        config |= {name: [config[name]] for name in lists if name in config}
    _write(workdir, {"backend": {"type": type, "config": config, "hash": _hash(type, declared, shape)}})


def clear_saved(workdir: Workdir) -> None:
    if (workdir.data_dir / _NAME).exists():
        _write(workdir, {})


def _write(workdir: Workdir, content: Mapping[str, Any]) -> None:
    from trueup.state.access.disk import replace_file

    document = {"version": 3, "terraform_version": TERRAFORM_VERSION, **content}
    replace_file(workdir.data_dir / _NAME, typed_json.dumps(document, indent=True) + b"\n", 0o666)


def _locked_registry(workdir: Workdir) -> str | None:
    """It tells which of the two the team uses."""
    with suppress(TrueupError):  # Installing the providers reports what is wrong with the lock file.
        return read_keeper(workdir, read_locks(workdir)).host
    return None


def _shapes(module: BackendModule) -> tuple[_Shape, _Shape]:
    """Terraform's and OpenTofu's."""
    opentofu = _shape(module.SCHEMA, module.TERRAFORM_ONLY)
    lists = {name: [opentofu[name]] for name in getattr(module, "OPENTOFU_LISTS", ())}
    return _shape(module.SCHEMA, module.OPENTOFU_ONLY), {**opentofu, **lists}


def _unreadable(reason: str) -> Exception:
    return error(
        "Failed to load the backend's saved settings",
        f'{_NAME} in the .terraform folder can\'t be read: {reason}. Run "trueup init -reconfigure".',
    )


def _known(config: Mapping[str, Any], block: schema.Block) -> dict[str, Any]:
    if unknown := [
        name for name, item in config.items() if item is not None and name not in block.type.attributes
    ]:
        raise ValueError(f'trueup does not know the setting "{unknown[0]}"')
    found = {name: config.get(name) for name in block.type.attributes}
    found |= {name: next(iter(item), None) for name in block.blocks if isinstance(item := found[name], list)}
    nested = {name: child for name, child in block.children.items() if isinstance(found[name], dict)}
    return found | {name: _known(cast(_Shape, found[name]), child.block) for name, child in nested.items()}


def _without_nulls(config: Mapping[str, Any], block: schema.Block) -> dict[str, Any]:
    return {
        name: _without_nulls(item, block.children[name].block) if name in block.children else item
        for name, item in config.items()
        if item is not None
    }


def _shape(block: schema.Block, lacks: frozenset[str], prefix: str = "") -> _Shape:
    return {
        name: _shape(block.children[name].block, lacks, f"{prefix}{name}.")
        if name in block.children
        else None
        for name in block.type.attributes
        if prefix + name not in lacks
    }


def _fits(value: Value, shape: object) -> bool:
    """Whether a tool that knows this shape knows all that is set."""
    if not isinstance(shape, dict) or value.type.kind is not Kind.OBJECT:
        return True
    return all(
        item.is_null or (name in shape and _fits(item, shape[name])) for name, item in value.data.items()
    )


def _hash(type: str, declared: Value, shape: _Shape) -> int:
    return zlib.crc32(f"<{quoted(type)};{_hash_text(declared, shape)};>".encode())


def _hash_text(value: Value, shape: object = None) -> str:
    """The text whose checksum is a value's hash in go-cty."""
    kind = value.type.kind
    if isinstance(shape, list) and kind is Kind.OBJECT:
        return "[]" if value.is_null else f"[{_hash_text(value, next(iter(shape), None))};]"
    if value.is_null:
        return "~"
    if value.type is STRING:
        return quoted(value.data)
    if value.type is BOOL:
        return "T" if value.data else "F"
    if value.type is NUMBER:
        return number_text(value.data)
    if kind is Kind.MAP:
        return "{" + "".join(f"{quoted(key)}:{_hash_text(item)};" for key, item in value.data.items()) + "}"
    if kind is Kind.OBJECT:
        names = shape if isinstance(shape, dict) else dict.fromkeys(value.data)
        return (
            "<"
            + "".join(f"{_hash_text(value.data.get(name, NULL), names[name])};" for name in sorted(names))
            + ">"
        )
    items = "".join(f"{_hash_text(item)};" for item in value.data)
    return f"<{items}>" if kind is Kind.TUPLE else f"[{items}]"
