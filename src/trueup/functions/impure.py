"""Functions whose results differ from run to run, and so wait for the apply."""

from datetime import UTC, datetime

from trueup.functions.context import FunctionContext
from trueup.functions.declare import Family, whole_argument
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.types import NUMBER, STRING
from trueup.values.value import Value, string, unknown

family = Family(contextual=True)

_DEFAULT_COST, _MIN_COST, _MAX_COST = 10, 4, 31
_MAX_PASSWORD_BYTES = 72


def _stamp(moment: datetime | None) -> Value:
    return string(f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}") if moment else unknown(STRING)


@family.function(STRING)
def timestamp(context: FunctionContext) -> Value:
    return _stamp(datetime.now(UTC) if context.applying else None)


@family.function(STRING)
def plantimestamp(context: FunctionContext) -> Value:
    return _stamp(context.plan_time)


@family.function(STRING)
def uuid(context: FunctionContext) -> Value:
    from uuid import uuid4

    return string(str(uuid4())) if context.applying else unknown(STRING)


@family.function(STRING, str=STRING, cost=NUMBER)
def bcrypt(context: FunctionContext, password: Value, *costs: Value) -> Value:
    if not context.applying:
        return unknown(STRING)
    from bcrypt import gensalt, hashpw

    if len(costs) > 1:
        raise FunctionError("bcrypt takes no more than two arguments", 2)
    cost = whole_argument(costs[0].data, 1) if costs else _DEFAULT_COST
    if cost > _MAX_COST:
        raise FunctionError(f"the cost must not be more than {_MAX_COST}", 1)
    if len(password.data.encode()) > _MAX_PASSWORD_BYTES:
        raise FunctionError(f"the string must not be longer than {_MAX_PASSWORD_BYTES} bytes", 0)
    salt = gensalt(cost if cost >= _MIN_COST else _DEFAULT_COST, prefix=b"2a")
    return string(hashpw(password.data.encode(), salt).decode())
