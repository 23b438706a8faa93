"""Functions that set, clear and test the sensitive and ephemeral marks."""

from trueup.functions.declare import ANY_VALUE, Family
from trueup.secrets.known import current
from trueup.secrets.learning import learn_declared
from trueup.secrets.texts import unmarked_texts
from trueup.values.paths import transform
from trueup.values.types import BOOL, DYNAMIC
from trueup.values.value import ANY_EPHEMERAL, EPHEMERAL, SENSITIVE, Value, boolean, null, unknown

family = Family()


@family.function(DYNAMIC, nullable=True, value=ANY_VALUE)
def sensitive(value: Value) -> Value:
    learn_declared(value)
    return value.marked(SENSITIVE)


@family.function(DYNAMIC, nullable=True, value=ANY_VALUE)
def nonsensitive(value: Value) -> Value:
    shown = value.unmarked(SENSITIVE)
    current().release(unmarked_texts(shown))
    return shown


@family.function(BOOL, nullable=True, value=ANY_VALUE)
def issensitive(value: Value) -> Value:
    return boolean(value.is_sensitive) if value.is_known or value.is_sensitive else unknown(BOOL)


@family.function(DYNAMIC, nullable=True, value=ANY_VALUE)
def ephemeralasnull(value: Value) -> Value:
    return transform(value, _null_if_ephemeral) if value.flags & ANY_EPHEMERAL else value


def _null_if_ephemeral(value: Value) -> Value:
    if not value.flags & EPHEMERAL:
        return value
    return (null(value.type) if value.is_known else unknown(value.type)).marked(value.marks & SENSITIVE)
