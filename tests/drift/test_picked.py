"""What a server picks or fills in stays out of the code."""

import pytest

from trueup.base.addresses import Instance, Mode, Resource
from trueup.drift.adopt.picked import pinning_reason, without_picked
from trueup.drift.findings import Finding, Kind
from trueup.editing.origins.goals import Gap, Goal
from trueup.knowledge.kubernetes.drift import KUBERNETES
from trueup.values.json import from_plain, to_plain
from trueup.values.value import NULL, integer, string

SERVICE = Instance((), Resource(Mode.MANAGED, "kubernetes_service_v1", "a"), None)
NODE_PORT = ("spec", integer(0), "port", integer(0), "node_port")


@pytest.mark.parametrize(
    ("path", "code", "is_refused"),
    [
        (NODE_PORT, NULL, True),
        (NODE_PORT, integer(30001), False),
        (("code_sha256",), NULL, True),
        (("etag",), string("old"), True),
        (("hash_key",), string("old"), False),
    ],
)
def test_what_is_never_pinned(path, code, is_refused):
    finding = Finding(SERVICE, Kind.CHANGED, path, code, live=string("new"))
    assert bool(pinning_reason(KUBERNETES, finding, NULL)) == is_refused


def test_a_new_block_has_only_what_a_person_chose():
    port = from_plain({"name": "debug", "port": 5005, "node_port": 31234, "protocol": "TCP"})
    goal = without_picked(KUBERNETES, SERVICE.resource.type, Goal(("port", Gap()), port))
    assert to_plain(goal.value) == {"name": "debug", "port": 5005}
