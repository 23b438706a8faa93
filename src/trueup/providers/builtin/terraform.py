"""The language's own provider: `terraform_data`, `terraform_remote_state` and tfvars functions."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

from trueup.base.diagnostics import Source
from trueup.providers import sdk
from trueup.providers.builtin.identifiers import uuid_text
from trueup.providers.sdk.planning import unchanged
from trueup.values.equality import same
from trueup.values.types import STRING
from trueup.values.value import ANYTHING, NOT_NULL, NULL, Value, null, object_of, string, unknown


class Terraform(sdk.Provider):
    _read_remote_state: Callable[[Value], Awaitable[Mapping[str, Value]]] | None = None

    @sdk.function
    def encode_tfvars(self, value: Value) -> str:
        """Write an object's attributes as the text of a .tfvars file."""
        from trueup.hcl.writing.write import is_identifier

        if not value.type.is_keyed:
            raise ValueError("it must be an object or a map, whose keys are the names of variables")
        if not all(map(is_identifier, value.data)):
            raise ValueError("every key must be a valid name for a variable")
        return _formatted("".join(f"{name} = {_source(part)}\n" for name, part in value.data.items()))

    @sdk.function
    def decode_tfvars(self, src: str) -> Value:
        """Read the text of a .tfvars file as an object."""
        from trueup.hcl.evaluation.evaluate import evaluate
        from trueup.hcl.syntax.parser import parse_body

        body = parse_body(Source("<decode_tfvars argument>", src))
        if body.blocks:
            raise ValueError("a .tfvars file can't contain blocks")
        return object_of(
            {name: evaluate(attribute.expr, None) for name, attribute in body.attributes.items()}
        )

    @sdk.function
    def encode_expr(self, value: Value) -> str:
        """Write a value as an expression."""
        return _formatted(_source(value))


def _source(value: Value) -> str:
    """With the peers' line breaks, which unlike `value_source` keep a list's elements on one line."""
    from trueup.hcl.writing.write import is_identifier, quote, value_source

    if value.is_null or value.type.is_primitive:
        return value_source(value)
    if value.type.is_sequence:
        return f"[{', '.join(map(_source, value.data))}]"
    lines = [
        f"{key if is_identifier(key) else quote(key)} = {_source(part)}\n" for key, part in value.data.items()
    ]
    return "{\n" + "".join(lines) + "}" if lines else "{}"


def _formatted(text: str) -> str:
    from trueup.hcl.writing.format import format_source

    if text.endswith("\n") or not text:
        return format_source(Source("<encoded>", text))
    return format_source(Source("<encoded>", f"x = {text}\n")).removeprefix("x = ").removesuffix("\n")


@Terraform.register("terraform_data")
class Data(sdk.Resource[Terraform]):
    """Keeps a value in state, and can be made to be replaced."""

    id: str = sdk.computed("A random identifier.", stable=True)
    input: Value | None = sdk.argument("The value to keep.")
    output: Value = sdk.computed("The input, once it has been applied.", stable=True)
    triggers_replace: Value | None = sdk.argument("A change to this value replaces the object.", replace=True)

    def plan(self, prior: Self | None, config: Self) -> None:
        given = self.value_of("input")
        if prior is None or not unchanged(
            prior.value_of("triggers_replace"), self.value_of("triggers_replace")
        ):
            self.set_value("id", unknown(STRING, NOT_NULL))
            self.output = given if given.is_null else unknown(given.type)
            if prior:
                self.require_replace("triggers_replace")
        elif not unchanged(prior.value_of("input"), given):
            self.output = unknown(given.type)

    async def create(self) -> None:
        self.id = uuid_text(os.urandom(16))
        self.output = self.value_of("input")

    async def update(self, prior: Self) -> None:
        self.output = self.value_of("input")

    async def import_(self, id: str) -> None:
        self.id = id

    def move_from(self, provider: str, type: str, attributes: dict[str, Any]) -> None:
        if not provider.endswith("/hashicorp/null") or type != "null_resource":
            raise sdk.Error(
                "Unsupported source resource type",
                f"Only a null_resource can become a terraform_data, not a {type}.",
            )
        self.id = attributes["id"]
        if (triggers := attributes.get("triggers")) is not None:
            self.triggers_replace = object_of(
                {key: null(STRING) if text is None else string(text) for key, text in triggers.items()}
            )


def _keyed(value: Value) -> None:
    if not value.type.is_keyed:
        raise ValueError("it must be an object or a map")


@Terraform.register("terraform_remote_state")
class RemoteState(sdk.DataSource[Terraform]):
    """The outputs of another root module, read from its state."""

    backend: str = sdk.argument("The type of the backend that holds the state.")
    config: Value | None = sdk.argument("That backend's arguments.", check=_keyed)
    defaults: Value | None = sdk.argument("Values for the outputs that the state lacks.", check=_keyed)
    workspace: str | None = sdk.argument("The workspace to read, if not the default one.")
    outputs: Value = sdk.computed("The root module's outputs.")

    async def read(self) -> None:
        assert self.provider._read_remote_state, "the pool provides it"
        found = await self.provider._read_remote_state(self._model().to_value(self))
        defaults = self.value_of("defaults").data or {}
        self.outputs = object_of({**defaults, **found}).deeply_unmarked()


class TerraformWithStore(Terraform):
    """The provider for code that has a `store` block, or a state that holds the value of one.

    Other code gets a `terraform_data` without one, so that its plans, outputs and state stay exactly as
    OpenTofu and earlier releases of Terraform have them.
    """


class Store(sdk.Object):
    """Keeps a value that may be ephemeral."""

    input: Value | None = sdk.argument("The value to keep.", write_only=True)
    version: Value | None = sdk.argument("If set, the input is taken again only when this changes.")
    sensitive: bool | None = sdk.argument("Give the value as sensitive_output.")
    replace: bool | None = sdk.argument("Replace the object when the kept value changes.")
    output: Value = sdk.computed("The kept value, unless it is sensitive.", stable=True)
    sensitive_output: Value = sdk.computed("The kept value, if it is sensitive.", stable=True, sensitive=True)


def _kept(before: Value, written: Value) -> Value | None:
    """The value that a `store` block goes on holding, or None if it is to take its input."""
    if before.is_null:
        return None
    kept = before.data["sensitive_output" if before.data["sensitive"].data else "output"]
    version = written.data["version"]
    old, new = (kept, written.data["input"]) if version.is_null else (before.data["version"], version)
    return kept if (old.is_null and new.is_null) or unchanged(old, new) else None


def _holding(written: Value, value: Value) -> Value:
    """A `store` block with this value in the output that `sensitive` chooses."""
    sensitive = written.data["sensitive"]
    if sensitive.is_known:
        shown, hidden = (NULL, value) if sensitive.data else (value, NULL)
    else:
        shown = hidden = ANYTHING
    return object_of(written.data | {"input": NULL, "output": shown, "sensitive_output": hidden})


@TerraformWithStore.register("terraform_data")
class DataWithStore(Data):
    """Keeps a value in state, and can be made to be replaced."""

    store: Store | None = sdk.argument(block=True)

    def plan(self, prior: Self | None, config: Self) -> None:
        super().plan(prior, config)
        before, written = prior.value_of("store") if prior else NULL, config.value_of("store")
        if not written.is_present:
            return
        # The input that counts is the apply's, and an ephemeral one may be another by then.
        planned = _holding(written, _kept(before, written) or ANYTHING)
        self.set_value("store", planned)
        is_same = before.is_present and all(
            same(before.data[name], planned.data[name]) for name in ("output", "sensitive_output")
        )
        if prior and not is_same and written.data["replace"].data:
            self.require_replace("store")

    async def create(self) -> None:
        await super().create()
        self._fill_store(NULL)

    async def update(self, prior: Self) -> None:
        await super().update(prior)
        self._fill_store(prior.value_of("store"))

    def _fill_store(self, before: Value) -> None:
        if (written := self.value_of("store")).is_present:
            self.set_value("store", _holding(written, _kept(before, written) or written.data["input"]))
