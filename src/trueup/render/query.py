"""What `list` blocks found: as a table, as JSON messages, and as blocks that would import it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from trueup.base.addresses import Mode, Resource
from trueup.base.diagnostics import Source
from trueup.engine.planning.generate import resource_source
from trueup.engine.query import Listing
from trueup.engine.shapes import empty_value
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import value_source
from trueup.render.stream import JsonStream
from trueup.render.style import one_line
from trueup.secrets.marking import traced_live
from trueup.values.json import dumps, to_plain
from trueup.values.value import Value


def listing_text(listing: Listing) -> str:
    """A row for each object, and an empty line after them."""
    rows = [(one_line(_identity_text(each.identity)), one_line(each.display_name)) for each in listing.found]
    width = max((len(identity) for identity, _ in rows), default=0)
    lines = [f"{listing.address}   {identity:{width}}   {name}\n" for identity, name in rows]
    return "".join([*lines, "\n"]) if lines else ""


def stream_listing(stream: JsonStream, listing: Listing, with_code: bool) -> None:
    address = str(listing.address)

    def say(type: str, text: str, **body: Any) -> None:
        head = {"address": address, "resource_type": listing.address.resource.type}
        fields: dict[str, Any] = {type: head | body}
        stream.message(type, f"{address}: {text}", **fields)

    written = {name: item for name, item in _shown(listing.config).items() if item is not None}
    say("list_start", "Starting query...", **({"input_config": written} if written else {}))
    for index, each in enumerate(listing.found):
        found = {
            "display_name": each.display_name,
            "identity": to_plain(each.identity),
            "identity_version": listing.schema.identity_version,
        }
        if each.value and each.value.is_present:
            found["resource_object"] = _shown(each.value)
        if with_code:
            found["config"], found["import_config"] = _blocks(listing, index)
        say("list_resource_found", "Result found", **found)
    say("list_complete", "List complete", total=len(listing.found))


def generated_blocks(listings: Iterable[Listing]) -> Iterator[tuple[str, str]]:
    """For each object, the listing that found it, and its resource and import blocks."""
    for listing in listings:
        for index in range(len(listing.found)):
            yield str(listing.address), "\n\n".join(_blocks(listing, index))


def _blocks(listing: Listing, index: int) -> tuple[str, str]:
    (_, type, name), found = listing.address.resource, listing.found[index]
    prefix = name if listing.position is None else f"{name}_{listing.position}"
    address = Resource(Mode.MANAGED, type, f"{prefix}_{index}")
    shape = listing.schema.block
    value = found.config or empty_value(shape)
    block = resource_source(address, listing.provider, shape, value)
    lines = [
        f"to = {address}",
        f"provider = {listing.provider}",
        f"identity = {value_source(found.identity)}",
    ]
    importing = format_source(Source("generated", "\n".join(["import {", *lines, "}", ""])))
    return block.rstrip(), importing.rstrip()


def _shown(value: Value) -> dict[str, Any]:
    """An object's attributes, with null for those that hold anything sensitive."""
    parts = traced_live(value).data.items()
    return {name: None if item.deep_marks else to_plain(item) for name, item in parts}


def _identity_text(identity: Value) -> str:
    parts = ((name, to_plain(item)) for name, item in identity.data.items())
    return ",".join(
        f"{name}={item if isinstance(item, str) else dumps(item).decode()}" for name, item in parts
    )
