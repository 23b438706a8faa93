"""Providers' errors that pass by themselves. The patterns are text, so that only a failure compiles them."""

from trueup.clouds.aws_errors import THROTTLING_CODES
from trueup.knowledge.aws import errors as aws
from trueup.knowledge.azure import errors as azure
from trueup.knowledge.google import errors as google

THROTTLED = (
    rf"\b(?:{'|'.join(THROTTLING_CODES)}|TooManyRequests|failed to get rate limit token"
    r"|(?i:too many requests|rate ?limit ?exceeded|rate exceeded|(?:status ?(?:code)?|error)[ :=]+429))\b"
)

PASSING = (
    r"(?i)\b(?:connection reset by peer|i/o timeout|TLS handshake timeout|unexpected EOF|bad gateway"
    r"|RequestTimeout(?:Exception)?|service ?unavailable|gateway ?timeout"
    r"|(?:status ?(?:code)?|error)[ :=]+50[0234])\b"
)
"""Only reads are tried again for these and for `THROTTLED`, since a write may have gone through."""

GAVE_UP = r"exceeded maximum number of attempts|giving up after \d+ attempt"
"""The provider has already tried as often as it was told to."""

MAY_HAVE_LANDED = (
    r"(?i)\b(?:waiting for|timeout|timed out|deadline exceeded|context canceled|broken pipe|EOF"
    r"|internal ?(?:server ?)?(?:error|failure)|Provider returned invalid result)\b"
)
"""Like `PASSING`, these leave it open whether a create made something, even if its reply has no object."""

REFUSED_STATUS = (
    r"(?i)(?:\b(?:status ?(?:code)?|error|code|response|HTTP)[ :=]+|\bPOST \S+: )"
    r"4(?:0[0-69]|1[0-5]|2[29])\b"
)
"""The HTTP statuses with which a cloud turns a request down."""

REFUSED_IN_WORDS = (
    r"\b(?:AccessDenied\w*|InvalidParameter\w*|Validation(?:Error|Exception)|\w*AlreadyExists\w*"
    r"|(?i:already exists|permission denied|quota exceeded)|is (?:forbidden|invalid)(?=:)"
    r'|Post "\S+": dial tcp)\b'
)
"""How providers that give no status say the same, or that the request never left."""

BAD_REQUEST = (
    r"(?i)\b(?:invalid|not (?:a )?valid|malformed|syntax error|unsupported|not (?:supported|allowed|found)"
    r"|does not exist|no such|is required|must (?:be|not|have)|forbidden|unauthorized|access denied"
    r"|already (?:taken|in use)|is taken|quota)\b"
)
"""Everyday words for a wrong request. They show a refusal unless the error tells of a `LATER_STEP`."""

LATER_STEP = (
    r"(?i)\b(?:attach|tagg|read|updat|sett|enabl|configur|start|pars|decod|unmarshal+)ing\b"
    r"|\b(?:created|made|after|response|reply|read|parse|decode|attach|unmarshal|invalid character)\b"
)
"""What a provider does once the object exists."""

ROLE_TOO_NEW = r"(?i)\brole\b.* (?:cannot|can't|could not) be assumed"
"""Any type may fail like this, but some do so only after their object has been made."""

NOT_YET_VISIBLE = (*aws.NOT_YET_VISIBLE, *azure.NOT_YET_VISIBLE, *google.NOT_YET_VISIBLE)
"""Types, and how a cloud refuses to create one while something that it names is too new to be seen."""
