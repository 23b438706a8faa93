"""`aws_iam_policy_document` in this process, for tests that plan too often to start the AWS plugin."""

import json

from trueup.providers import sdk

SETTINGS = 'provider "aws" {\n  source = "hashicorp/aws"\n  python = "tests.drift.policies:Policies"\n}\n'


class Policies(sdk.Provider):
    pass


class Principal(sdk.Object):
    type: str
    identifiers: set[str]


class Condition(sdk.Object):
    test: str
    variable: str
    values: list[str]


class Statement(sdk.Object):
    sid: str | None = None
    effect: str | None = None
    actions: set[str] | None = None
    not_actions: set[str] | None = None
    resources: set[str] | None = None
    not_resources: set[str] | None = None
    principals: set[Principal] = sdk.argument(block=True)
    not_principals: set[Principal] = sdk.argument(block=True)
    condition: set[Condition] = sdk.argument(block=True)


@Policies.register("aws_iam_policy_document")
class Document(sdk.DataSource[Policies]):
    """It writes out only the arguments that `policy_text` has."""

    version: str | None = None
    policy_id: str | None = None
    source_policy_documents: list[str] | None = None
    override_policy_documents: list[str] | None = None
    statement: list[Statement] = sdk.argument(block=True)
    json: str = sdk.computed()

    async def read(self):
        sources = map(json.loads, self.source_policy_documents or ())
        inherited = [statement for source in sources for statement in source["Statement"]]
        own = [
            statement(
                block.sid,
                block.actions,
                block.resources,
                block.effect or "Allow",
                {one.test: {one.variable: _one_or_many(one.values)} for one in block.condition},
            )
            for block in self.statement
        ]
        self.json = policy_text([*inherited, *own])


def statement(sid, actions, resources, effect="Allow", condition=None):
    """As the plugin has it: lists are in falling order, and one of a single element is that element."""
    actions, resources = (_one_or_many(sorted(texts, reverse=True)) for texts in (actions, resources))
    fields = {"Sid": sid, "Effect": effect, "Action": actions, "Resource": resources, "Condition": condition}
    return {name: field for name, field in fields.items() if field}


def policy_text(statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, indent=2)


def _one_or_many(texts):
    return texts[0] if len(texts) == 1 else texts
