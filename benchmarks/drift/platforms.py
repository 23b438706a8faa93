"""The four platforms: each one's server, its hand changes, and what is set up outside the code."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from benchmarks.drift.change import Change, Step, in_turn
from benchmarks.drift.changes import aws, kubernetes, postgresql, vault
from tests.support.kubernetes import kubernetes_server
from tests.support.postgres import postgres_variables
from tests.support.vault import vault_variables


@dataclass(frozen=True)
class Platform:
    title: str
    changes: list[Change]
    # Starts the server in a folder, and gives the variables that point clients at it.
    server: Callable[[Path], AbstractContextManager[dict[str, str]]]
    # Gives the step to take in an environment, once its foundation is applied.
    after_foundation: Callable[[str], Step] = lambda environment: in_turn()


def _tag_buckets(environment):
    """moto drops the tags that come with CreateBucket, which would be drift that nobody made."""

    def tag(variables):
        tags = {"TagSet": [{"Key": "Environment", "Value": environment}]}
        for name in aws.aws("s3.list_buckets", "Buckets[].Name")(variables):
            if name.startswith(f"{environment}-"):
                aws.aws("s3.put_bucket_tagging", Bucket=name, Tagging=tags)(variables)

    return tag


def _migrate(environment):
    return postgresql.sql(
        "CREATE TABLE orders (id int); CREATE TABLE customers (id int)", f"{environment}_shop"
    )


PLATFORMS = {
    # Every platform has a moto, for its state.
    "aws": Platform("AWS", aws.CHANGES, lambda folder: nullcontext({}), _tag_buckets),
    "kubernetes": Platform("Kubernetes and Helm", kubernetes.CHANGES, kubernetes_server),
    "postgresql": Platform("PostgreSQL", postgresql.CHANGES, lambda folder: postgres_variables(), _migrate),
    "vault": Platform("Vault", vault.CHANGES, vault_variables),
}
