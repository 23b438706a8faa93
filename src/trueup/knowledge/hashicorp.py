"""What is known about the local and time providers."""

from trueup.knowledge.model import Knowledge, LocalFile
from trueup.providers.builtin.digests import file_digests

_FILE = LocalFile(
    "filename", ("content", "sensitive_content"), "content_base64", file_digests, "content_sha256"
)

LOCAL = Knowledge(files={"local_file": _FILE, "local_sensitive_file": _FILE})
TIME = Knowledge(expiring={"time_rotating"})
