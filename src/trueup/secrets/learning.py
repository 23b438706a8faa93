"""Telling the run about secrets, from the values in which they come."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from trueup.secrets.known import Secrets, current
from trueup.secrets.texts import marked_texts, plain_text, texts_in
from trueup.values.value import Value


def learn_declared(value: Value, argument: str = "") -> None:
    """Learn a value that is secret in all its parts: a variable's, another root's output, or that of an
    `argument` that a schema calls sensitive."""
    if not (texts := list(texts_in(value))):
        return
    secrets = current()
    secrets.singled_out.update(text.lower() for text in texts if value.type.is_primitive)
    if argument:
        held = secrets.by_argument.setdefault(argument, set())
        if held.issuperset(texts):
            return
        held.update(texts)
    elif value.type.is_primitive:
        secrets.add(texts)  # The user chose this very value, so it counts even if it is only an ID.
    secrets.learn_later(lambda: learn_texts(secrets, texts, with_pieces=True))


def learn_marked(secrets: Secrets, value: Value) -> None:
    """Learn the marked parts of a value."""
    if value.deep_marks:
        secrets.learn_later(lambda: learn_texts(secrets, marked_texts(value)))


def learn_output(secrets: Secrets, value: Value) -> None:
    """Learn from one of the root's own outputs. An object is often exported whole, and then has to be
    sensitive for the sake of one attribute, so only the parts that look like secrets count."""
    from trueup.secrets.appearance import suspects
    from trueup.values.json import to_plain

    if value.deep_marks:
        texts = texts_in(value) if value.type.is_primitive else suspects(to_plain(value))
        learn_texts(secrets, texts)
        secrets.singled_out.add(plain_text(value).lower())


def learn_set_by_hand(secrets: Secrets, stored: Value, live: Value) -> None:
    """Learn what looks like a secret in a real object, and is not in the state."""
    from trueup.secrets.appearance import suspects
    from trueup.values.json import to_plain

    learn_texts(secrets, set(suspects(to_plain(live))).difference(suspects(to_plain(stored))))


def release_settings(secrets: Secrets, variables: Mapping[str, Value]) -> None:
    """Keep readable the plain words of variables that are not sensitive, such as an environment's name, where
    they are secrets only because a sensitive object has them among its parts."""
    from trueup.secrets.appearance import is_plain_name, is_suspect_name

    for name, value in variables.items():
        if value.type.is_primitive and not is_suspect_name(name) and is_plain_name(text := plain_text(value)):
            secrets.release(({text} & secrets.texts) - secrets.singled_out)


def learn_texts(secrets: Secrets, texts: Iterable[str], with_pieces: bool = False) -> None:
    """Without `with_pieces`, a text may be a whole script that took its mark from one word, so only those of
    its parts that look like secrets count alone."""
    from trueup.secrets.appearance import is_identifier, pieces, suspects

    for text in texts:
        if (with_pieces or text not in secrets.texts) and not is_identifier(text):
            inner = [*suspects(text)]
            secrets.add([text, *inner])
            secrets.add(piece for whole in ([text] if with_pieces else inner) for piece in pieces(whole))
