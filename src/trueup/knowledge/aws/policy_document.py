"""The arguments with which `aws_iam_policy_document` gives a policy."""

from typing import Any

from trueup.knowledge.model import Plain, Rendering

_LISTS = {
    "Action": "actions",
    "NotAction": "not_actions",
    "Resource": "resources",
    "NotResource": "not_resources",
}
_PRINCIPALS = {"Principal": "principals", "NotPrincipal": "not_principals"}


def _arguments(policy: Any) -> Plain:
    try:
        statements = [_statement(statement) for statement in _listed(policy.get("Statement", []))]
    except AttributeError:
        raise ValueError("it is not shaped like a policy") from None
    return {"version": policy.get("Version"), "policy_id": policy.get("Id"), "statement": statements}


def _statement(statement: Plain) -> Plain:
    return {
        "sid": statement.get("Sid") or None,
        "effect": statement.get("Effect"),
        **{name: _texts(statement[field]) for field, name in _LISTS.items() if field in statement},
        **{name: _principals(statement.get(field, {})) for field, name in _PRINCIPALS.items()},
        "condition": [
            {"test": test, "variable": variable, "values": _texts(values)}
            for test, variables in statement.get("Condition", {}).items()
            for variable, values in variables.items()
        ],
    }


def _principals(principal: Any) -> list[Plain]:
    by_type = {"*": "*"} if principal == "*" else principal
    return [{"type": type, "identifiers": _texts(names)} for type, names in by_type.items()]


def _texts(values: Any) -> list[str]:
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in _listed(values)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


POLICY_DOCUMENT = Rendering(
    attributes=("json", "minified_json"),
    arguments=_arguments,
    elements="Statement",
    blocks="statement",
    merged=("override_policy_documents", "source_policy_documents"),
)
