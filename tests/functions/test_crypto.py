"""The functions whose results can't be recorded, since they involve keys, clocks or chance."""

import gzip
import re
from base64 import b64encode
from datetime import datetime

import bcrypt
import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import given
from hypothesis import strategies as st

from tests.support.expressions import calculate, context_in
from tests.values.strategies import quick
from trueup.base.diagnostics import TrueupError
from trueup.functions import deflate, limits
from trueup.values.value import string


@pytest.mark.parametrize(
    "form", [PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8, PrivateFormat.OpenSSH]
)
def test_rsadecrypt(form):
    key = rsa.generate_private_key(65537, 1024)
    text = string(key.private_bytes(Encoding.PEM, form, NoEncryption()).decode())
    sealed = b64encode(key.public_key().encrypt("pässword".encode(), padding.PKCS1v15())).decode()
    assert calculate(f'rsadecrypt("{sealed}", key)', key=text).data == "pässword"
    with pytest.raises(TrueupError, match="failed to decrypt"):
        calculate('rsadecrypt("AAAB", key)', key=text)


def test_chance_and_the_clock_wait_for_the_apply(tmp_path):
    expr = '[timestamp(), uuid(), bcrypt("pw", 4), plantimestamp()]'
    planned_at = datetime.fromisoformat("2030-01-02T03:04:05+01:00")
    planning = calculate(expr, context_in(tmp_path, plan_time=planned_at))
    assert [item.is_known for item in planning.data] == [False, False, False, True]
    applied = calculate(expr, context_in(tmp_path, plan_time=planned_at, applying=True))
    now, uuid, hashed, then = (item.data for item in applied.data)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", now)
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", uuid)
    assert hashed.startswith("$2a$04$")
    assert bcrypt.checkpw(b"pw", hashed.encode())
    assert then == "2030-01-02T02:04:05Z"


@quick
@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 30)), max_size=8))
def test_zlib_reads_our_gzip(runs):
    data = b"".join(piece * count for piece, count in runs)
    assert gzip.decompress(deflate.gzip(data)) == data


def test_gunzip_stops_at_the_size_limit():
    bomb = gzip.compress(b"\0" * 2**20) * (limits.MAX_TEXT // 2**20 + 1)
    with pytest.raises(TrueupError, match="limit of 256 MiB"):
        calculate("base64gunzip(bomb)", bomb=string(b64encode(bomb).decode()))
