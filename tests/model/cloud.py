"""The true list of objects, and the ways in which a call to the cloud can fail."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple


class Failure(NamedTuple):
    name: str
    lands: bool
    """Whether the call takes effect all the same."""
    errors: list[str]
    gives_id: bool = False
    times: int = 1_000
    """How many tries fail."""


# The one thing assumed of providers: a create that ends with a plain refusal and no ID has made nothing.
_LOST = ["read tcp: connection reset by peer", "context deadline exceeded", "StatusCode: 500, InternalError"]
_RETRYABLE = ["InvalidParameterValue: The role app cannot be assumed.", "The network is not ready."]
RETRY_RULE = 'retry { match = "is not ready" }'
"""For trueup.hcl. The other retryable error is one that trueup knows by itself."""
_REFUSED = Failure("refused", False, ["InvalidParameterValue: no such size", "QuotaExceeded"])
_REPLY_LOST = Failure("reply lost", True, _LOST)
_REQUEST_LOST = Failure("request lost", False, _LOST)

FAILURES = {
    "create": [
        _REFUSED,
        _REPLY_LOST,
        _REQUEST_LOST,
        Failure("made, no ID", True, ["The VM did not boot.", "waiting for the VM: state is broken"]),
        Failure("made, partial state", True, ["The VM did not boot.", *_RETRYABLE], gives_id=True),
        Failure("retryable", False, _RETRYABLE, times=1),
        Failure("retryable, made", True, _RETRYABLE, times=1),
        Failure("retryable, made twice", True, _RETRYABLE, times=2),
    ],
    "update": [_REFUSED, _REPLY_LOST, _REQUEST_LOST],
    "delete": [_REFUSED, _REPLY_LOST, _REQUEST_LOST],
    "read": [_REFUSED, Failure("throttled", False, ["ThrottlingException: Rate exceeded"], times=1)],
}


@dataclass
class Vm:
    id: str
    label: str
    settings: dict
    made_at: float = field(default_factory=time.monotonic)
    held: bool = False
    """Whether trueup has shown that it has the ID."""
    excuse: str = ""
    """Why trueup can't be expected to know of it."""


class Cloud:
    def __init__(self):
        self.vms = {}
        """Those that exist, by ID."""
        self.labels = {}
        """From the ID of each that ever existed."""

    def carry_out(self, call):
        """Gives the answer to a call that succeeds."""
        vm = self.vms.get(call.get("id"))
        match call["operation"]:
            case "create":
                label = call["label"]
                earlier = list(self.labels.values()).count(label)
                id = f"vm-{label.replace('[', '-').rstrip(']')}-{earlier + 1:02}"
                self.vms[id], self.labels[id] = Vm(id, label, call["settings"]), label
                return {"id": id}
            case "read" if vm:
                return {"label": vm.label, "settings": vm.settings}
            case "update" if vm:
                vm.settings = call["settings"]
            case "update":
                return {"error": "NotFound: there is no such VM"}
            case "delete" if vm:
                del self.vms[vm.id]
        return {}
