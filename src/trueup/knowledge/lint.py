"""What lint knows about resource types, gathered from the providers' folders."""

from trueup.knowledge.aws import lint as aws
from trueup.knowledge.google import lint as google

NAMED_BY = aws.NAMED_BY | google.NAMED_BY
"""The argument that gives an object its name, where that is not `name`."""

CALLED = aws.CALLED
"""What other blocks' arguments call a type, beyond the last words of the type's own name."""

VAGUE_WORDS = frozenset(["group", "policy", "rule", "key", "configuration", "set", "instance", "account"])
"""An argument that merely ends in one of these says too little about the type that it means."""

ARNS = aws.ARNS
"""The service in a type's ARN, and what stands before the name."""

NEEDS = aws.NEEDS
"""The dependencies that a cloud has and no reference shows."""

JOINED_BY = aws.JOINED_BY
"""The arguments by which the `needs` name their shared object. A mention in a policy isn't one."""
