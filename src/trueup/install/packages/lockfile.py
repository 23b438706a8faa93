"""Reads and writes `.terraform.lock.hcl`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY, ProviderSource
from trueup.base.diagnostics import Source, Span, TrueupError, disk_errors, error, errors_at
from trueup.base.workdir import Workdir
from trueup.config.versions import Constraints, Version
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.static import as_list
from trueup.hcl.syntax.tree import Block, Expr
from trueup.install.packages.layout import addresses
from trueup.install.packages.staging import write_file

LOCK_FILE = ".terraform.lock.hcl"
HASH = re.compile(r"[a-z0-9]+:[\w+/=.-]+", re.ASCII)

_HEADER = (
    '# This file is maintained automatically by "trueup init".\n'
    "# Manual edits may be lost in future updates.\n"
)


class Entry(NamedTuple):
    version: Version
    constraints: str = ""
    hashes: frozenset[str] = frozenset()


Locks: TypeAlias = Mapping[ProviderSource, Entry]
"""Keyed by the address as written, so that one provider may have an entry for each public registry."""


def entries_for(locks: Locks, source: ProviderSource) -> Locks:
    return {address: locks[address] for address in addresses(source) if address in locks}


class Keeper(NamedTuple):
    """Whose lock file it is. Terraform and OpenTofu each fail on an entry that is meant for the other."""

    host: str | None = None
    """The public registry that a new entry must name. None if the file leaves that open."""
    is_trueup: bool = True
    """Whether nothing shows that another tool uses the file."""
    spelled: Mapping[ProviderSource, str] = {}
    """The providers whose source names a registry, which then holds for either tool."""

    def address(self, source: ProviderSource) -> ProviderSource | None:
        """Where a new entry for this provider goes, unless that is open."""
        if source.host != DEFAULT_REGISTRY:
            return source
        return source._replace(host=self.spelled.get(source, self.host)) if self.host else None


def read_keeper(
    workdir: Workdir, locks: Locks, spelled: Mapping[ProviderSource, str] | None = None
) -> Keeper:
    """The opening comment names the tool that wrote the file last. Without that, the entries tell."""
    signed = re.match(r'\W*This file is maintained automatically by "(\w+) init"', _read(workdir).text)
    tool = signed[1] if signed else None
    hosts = {address.host for address in locks}
    by_entries = state_registry(locks)[0] if hosts & {DEFAULT_REGISTRY, OPENTOFU_REGISTRY} else None
    by_tool = {"terraform": DEFAULT_REGISTRY, "tofu": OPENTOFU_REGISTRY}.get(tool or "")
    is_trueup = tool == "trueup" or not (tool or locks)
    # To trueup alone the two registries are one, whichever a source names.
    return Keeper(by_tool or by_entries, is_trueup, {} if is_trueup else spelled or {})


def state_registry(locks: Locks) -> tuple[str, frozenset[ProviderSource]]:
    """The public registry for a new state to name, and the providers that keep Terraform's all the same."""
    terraforms = frozenset(address for address in locks if address.host == DEFAULT_REGISTRY)
    opentofus = {at._replace(host=DEFAULT_REGISTRY) for at in locks if at.host == OPENTOFU_REGISTRY}
    return (OPENTOFU_REGISTRY, terraforms) if opentofus - terraforms else (DEFAULT_REGISTRY, frozenset())


def locked_version(source: ProviderSource, entries: Locks, constraints: Constraints) -> Version | None:
    """The version that the entries pin, if there are any. It must meet the constraints."""
    versions = [entry.version for entry in entries.values()]
    allowed = next(filter(constraints.allows, versions), None)
    if versions and not allowed:
        raise error(
            "Inconsistent dependency lock file",
            f'The lock file pins {source.short} at {versions[0]}, which the constraint "{constraints}" '
            'doesn\'t allow. Run "trueup init -upgrade" to choose another version.',
        )
    return allowed


def read_locks(workdir: Workdir) -> Locks:
    source = _read(workdir)
    if not source.text:
        return {}
    body = parse_body(source)
    for attribute in body.attributes.values():
        raise _invalid(f'"{attribute.name}" doesn\'t belong here.', attribute.name_span)
    locks: dict[ProviderSource, Entry] = {}
    for block in body.blocks:
        if block.type == "module":  # Reserved by the peers, which pass over it too.
            continue
        address = _address(block)
        if address in locks:
            raise _invalid(f"{address} is locked twice.", block.header)
        locks[address] = _entry(block)
    return locks


def write_locks(workdir: Workdir, locks: Locks) -> None:
    """Write the peers' layout, with the opening comment and line ends that the file already has."""
    old = _read(workdir).text
    header = re.match(r"(#.*\n)+", old.lstrip("\ufeff").replace("\r\n", "\n"))
    blocks = [_block_text(address, locks[address]) for address in sorted(locks)]
    text = "\n".join([header[0] if header else _HEADER, *blocks])
    write_file(workdir.root / LOCK_FILE, text.replace("\n", "\r\n") if "\r\n" in old else text)


def _read(workdir: Workdir) -> Source:
    path = workdir.root / LOCK_FILE
    with disk_errors("Failed to read the dependency lock file"):
        return Source.decode(LOCK_FILE, path.read_bytes() if path.exists() else b"")


def _block_text(address: ProviderSource, entry: Entry) -> str:
    lines = [f'provider "{address}" {{']
    if entry.constraints:
        lines += [f'  version     = "{entry.version}"', f'  constraints = "{entry.constraints}"']
    else:
        lines.append(f'  version = "{entry.version}"')
    if entry.hashes:
        lines += ["  hashes = [", *(f'    "{one}",' for one in sorted(entry.hashes)), "  ]"]
    return "\n".join([*lines, "}\n"])


def _invalid(detail: str, span: Span) -> TrueupError:
    advice = 'Correct the file, or restore it from version control, then run "trueup init".'
    return error("Invalid dependency lock file", f"{detail} {advice}", span)


def _address(block: Block) -> ProviderSource:
    if block.type != "provider" or len(block.labels) != 1 or block.labels[0].count("/") != 2:
        raise _invalid('Each block must start like provider "host/namespace/name".', block.header)
    with errors_at(block.header):
        source = ProviderSource.parse(block.labels[0])
    return source._replace(host=block.labels[0].partition("/")[0].lower())


def _entry(block: Block) -> Entry:
    attributes, blocks = block.body.content({})
    if blocks or "version" not in attributes or attributes.keys() - {"version", "constraints", "hashes"}:
        raise _invalid("A provider has a version, and may have constraints and hashes.", block.header)
    with errors_at(block.header):
        version = Version.parse(_text(attributes["version"].expr))
        written = _text(attributes["constraints"].expr) if "constraints" in attributes else ""
        constraints = str(Constraints.parse(written))
    hashes = as_list(attributes["hashes"].expr) if "hashes" in attributes else ()
    return Entry(version, constraints, frozenset(map(_hash, hashes)))


def _hash(expr: Expr) -> str:
    if not HASH.fullmatch(text := _text(expr)):
        raise _invalid('A hash is a scheme and a digest, like "h1:...".', expr.span)
    return text


def _text(expr: Expr) -> str:
    text = evaluate(expr, None).data
    if not isinstance(text, str):
        raise _invalid("This must be a string.", expr.span)
    return text
