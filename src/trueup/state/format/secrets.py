"""Where a state holds secrets. Callers are told places, and never values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from trueup.base.addresses import ObjectAddress, key_text
from trueup.secrets.known import Secrets, current
from trueup.secrets.learning import learn_output, learn_texts
from trueup.secrets.marking import STORE_INPUT, STORE_OUTPUT
from trueup.secrets.reach import SHORTEST_IN_TEXT
from trueup.secrets.texts import unmarked_texts
from trueup.state.format.model import State, StoredObject
from trueup.values import json as typed_json
from trueup.values.paths import Keys, Path, step_key

SchemaPaths: TypeAlias = Callable[[ObjectAddress, StoredObject], Iterable[Path]]
"""The paths that the provider's schema calls sensitive. Older states don't list them."""


class Secret(NamedTuple):
    address: str
    path: str
    """Empty for an output."""
    copy: bool = False
    """It is not marked sensitive, but has the value of something that is."""


def no_schemas(address: ObjectAddress, stored: StoredObject) -> Iterable[Path]:
    return ()


def learn_state(secrets: Secrets, state: State, schema_paths: SchemaPaths = no_schemas) -> None:
    """Tell a run what a state marks as sensitive, and what in it must stay readable."""

    def learn() -> None:
        for value in state.outputs.values():
            learn_output(secrets, value)
        for address, stored in state.objects.items():
            if marked := sensitive_steps(address, stored, schema_paths):
                for steps, data, is_marked in _parts(attributes_of(stored), marked):
                    learn_texts(secrets, strings_in(data) if is_marked else ())
                    if is_marked and isinstance(data, str | int):
                        secrets.singled_out.add(str(data).lower())
                    if is_marked and steps and schema_paths is not no_schemas:
                        secrets.by_argument.setdefault(str(steps[-1]), set()).update(strings_in(data))

    def exempt() -> None:
        for name, value in state.outputs.items():
            if secrets.code.declassifies("output", name):
                secrets.release(unmarked_texts(value))
        for address, stored in state.objects.items():
            module, (_, type, name), key = address.instance
            secrets.keep_readable(str(part) for step in (*module, (name, key)) for part in step if part)
            if secrets.code.declassifies(type, name):
                marked = sensitive_steps(address, stored, schema_paths)
                for steps, data, is_marked in _parts(attributes_of(stored), marked):
                    if steps and not is_marked and secrets.code.declassifies(type, name, str(steps[0])):
                        secrets.release(strings_in(data))

    secrets.learn_later(learn)
    secrets.exempt_later(exempt)


def find_secrets(state: State, schema_paths: SchemaPaths = no_schemas) -> list[Secret]:
    secrets, places = current(), []
    learn_state(secrets, state, schema_paths)

    def is_copy(data: Any) -> bool:
        return any(any(secrets.within(text)) for text in strings_in(data) if len(text) >= SHORTEST_IN_TEXT)

    for address in sorted(state.objects, key=ObjectAddress.sort_key):
        marked = sensitive_steps(address, state.objects[address], schema_paths)
        for steps, data, is_marked in _parts(attributes_of(state.objects[address]), marked):
            if data not in (None, "", [], {}) and (is_marked or is_copy(data)):
                places.append(Secret(str(address), steps_text(steps), copy=not is_marked))
    for name, value in sorted(state.outputs.items()):
        if not value.is_null and (value.deep_marks or is_copy(typed_json.to_plain(value))):
            places.append(Secret(f"output.{name}", "", not value.deep_marks))
    return places


def repeated_secrets(state: State) -> Iterator[Any]:
    """The sensitive parts of the inputs that a `terraform_data` repeats without their marks."""
    for address, stored in state.objects.items():
        if stored.sensitive_paths and address.instance.resource.type == "terraform_data":
            parts = _parts(attributes_of(stored), sensitive_steps(address, stored, no_schemas))
            for steps, data, is_marked in parts:
                if is_marked and (steps[:1] == ("input",) or steps == STORE_OUTPUT):
                    yield data


def sensitive_steps(address: ObjectAddress, stored: StoredObject, schema_paths: SchemaPaths) -> set[Keys]:
    found = set()
    for path in (*stored.sensitive_paths, *schema_paths(address, stored)):
        steps: list[str | int] = []
        for key in map(step_key, path):
            if not isinstance(key, str | int):
                break
            steps.append(key)
        found.add(tuple(steps))
    if STORE_INPUT in found and address.instance.resource.type == "terraform_data":
        found.add(STORE_OUTPUT)
    return found


def attributes_of(stored: StoredObject) -> Any:
    try:
        return typed_json.loads(stored.attributes) if stored.attributes else stored.flat
    except ValueError:
        # Too deep to take apart, so it counts as one piece.
        return stored.attributes.decode()


def split(data: Any, steps: Keys, marked: set[Keys]) -> dict[str | int, Any] | None:
    """The parts of plain data, or None if it has none or must be kept whole because it is secret."""
    if steps in marked:
        return None
    if steps and _has_own_type(data) and (*steps, "value") not in marked:
        data = data["value"]
    return dict(enumerate(data)) if isinstance(data, list) else data if isinstance(data, dict) else None


def bare(data: Any) -> Any:
    """Without the type that the state writes beside a value whose schema allows any."""
    return data["value"] if _has_own_type(data) else data


def strings_in(data: Any) -> Iterator[str]:
    """The strings in stored data, and the whole numbers that are too long to be there by chance."""
    data = bare(data)
    if isinstance(data, str) or (type(data) is int and data > 99):
        yield str(data)
    elif isinstance(data, list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from strings_in(item)


def steps_text(steps: Keys) -> str:
    named = (
        f".{step}" if isinstance(step, str) and step.isidentifier() else key_text(step) for step in steps
    )
    return "".join(named).removeprefix(".")


def _has_own_type(data: Any) -> bool:
    if not isinstance(data, dict) or data.keys() != {"value", "type"}:
        return False
    return isinstance(data["type"], list) or data["type"] in ("string", "number", "bool", "dynamic")


def _parts(data: Any, marked: set[Keys], steps: Keys = ()) -> Iterator[tuple[Keys, Any, bool]]:
    parts = split(data, steps, marked)
    if parts is None:
        yield steps, bare(data), steps in marked
    for key, item in (parts or {}).items():
        yield from _parts(item, marked, (*steps, key))
