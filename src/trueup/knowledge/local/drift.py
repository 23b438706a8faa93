"""Drift in local files."""

from trueup.knowledge.conditions import hazards
from trueup.knowledge.model import Knowledge, LocalFile, Risk
from trueup.providers.builtin.digests import file_digests

_FILE = LocalFile(
    name="filename",
    texts=("content", "sensitive_content"),
    base64="content_base64",
    digests=file_digests,
    fingerprint="content_sha256",
    mode="file_permission",
)


def _lets_others_in(state: str, live: str) -> bool:
    return bool(int(live, 8) & ~int(state, 8) & 0o077)


LOCAL = Knowledge(
    files={"local_file": _FILE, "local_sensitive_file": _FILE},
    hazards=hazards(Risk.HIGH, "opens the file to other users", _lets_others_in, "*.file_permission"),
)
