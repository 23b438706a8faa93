"""Failed requests to AWS: which of them pass by themselves, and how the rest are reported."""

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.base.diagnostics import error

THROTTLING_CODES = (
    *("Throttling", "ThrottlingException", "ThrottledException", "EC2ThrottledException"),
    *("RequestThrottled", "RequestThrottledException", "RequestLimitExceeded", "TooManyRequestsException"),
    *("ProvisionedThroughputExceededException", "BandwidthLimitExceeded", "SlowDown"),
    *("PriorRequestNotComplete", "TransactionInProgressException"),
)
"""Those of AWS's SDKs, but for `LimitExceededException`, which more often means that a quota is used up."""

_PASSING_CODES = {
    *THROTTLING_CODES,
    *("KMS.ThrottlingException", "RequestTimeout", "RequestTimeoutException", "IDPCommunicationError"),
    # Another write is under way. This one's condition may or may not hold when that has ended.
    *("ConditionalRequestConflict", "OperationAborted"),
    *("TransactionConflictException", "ReplicatedWriteConflictException"),
}


def is_from_botocore(problem: Exception) -> bool:
    """By name, since the failure may be that it is not installed. Reading a body lets urllib3's through."""
    return type(problem).__module__.startswith(("botocore", "urllib3"))


@contextmanager
def failing_as(summary: str, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as problem:
        if not is_from_botocore(problem):
            raise
        raise error(summary, f"{prefix}{str(problem).rstrip('.: ')}.") from None


def code_and_status(problem: Exception) -> tuple[str, int]:
    """Blank unless AWS replied."""
    reply = getattr(problem, "response", None) or {}
    return reply.get("Error", {}).get("Code", ""), reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def is_passing(problem: Exception) -> bool:
    """Whether a request that botocore has failed with this is worth sending again."""
    from botocore import exceptions
    from urllib3.exceptions import HTTPError

    if isinstance(problem, exceptions.ClientError):
        code, status = code_and_status(problem)
        return code in _PASSING_CODES or status == 429 or (status >= 500 and status != 501)
    broken = (
        *(exceptions.ConnectionError, exceptions.HTTPClientError, HTTPError),
        *(exceptions.IncompleteReadError, exceptions.FlexibleChecksumError),
    )
    return isinstance(problem, broken) and "CERTIFICATE_VERIFY_FAILED" not in str(problem)
