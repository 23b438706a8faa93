"""The credentials that `aws login` has cached, renewed with its refresh token as they run out.

botocore does this only with a C extension, whose presence would also change how it signs all other requests.
"""

from __future__ import annotations

import base64
import hashlib
import json
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from trueup.base.atomic import PRIVATE, replace_file

_RENEW_BEFORE = timedelta(minutes=5)


def login_credentials(cache: Path, session: str, sign_in: Callable[[str | None], Any]) -> dict[str, str]:
    """As botocore takes them. `sign_in` gives a client of that service, in a region if one is named."""
    # Read each time, since the provider and the AWS CLI renew it too, and a refresh token is used only once.
    path = cache / f"{hashlib.sha256(session.encode()).hexdigest()}.json"
    try:
        token = json.loads(path.read_bytes())
        if datetime.fromisoformat(token["accessToken"]["expiresAt"]) - datetime.now(UTC) < _RENEW_BEFORE:
            _renew(token, sign_in(token.get("signInRegion")))
            replace_file(path, json.dumps(token).encode(), PRIVATE)
        access = token["accessToken"]
        return {
            "access_key": access["accessKeyId"],
            "secret_key": access["secretAccessKey"],
            "token": access["sessionToken"],
            "expiry_time": access["expiresAt"],
        }
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError(f'{path} holds no usable session for {session}. Run "aws login"') from None


def _renew(token: dict[str, Any], client: Any) -> None:
    def prove(request: Any, **_: Any) -> None:
        request.headers["DPoP"] = _proof(token["dpopKey"], request.url)

    client.meta.events.register("request-created", prove)
    asked = {
        "clientId": token["clientId"],
        "grantType": "refresh_token",
        "refreshToken": token["refreshToken"],
    }
    reply = client.create_o_auth2_token(tokenInput=asked)["tokenOutput"]
    expiry = datetime.now(UTC) + timedelta(seconds=reply["expiresIn"])
    token["accessToken"] |= reply["accessToken"] | {"expiresAt": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}
    token["refreshToken"] = reply["refreshToken"]


def _proof(pem: str, url: str) -> str:
    """Shows that a request comes from the holder of the session's key, as RFC 9449 lays down."""
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, utils

    key = serialization.load_pem_private_key(pem.encode(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise TypeError("The session's key is of an unknown kind.")
    point = key.public_key().public_numbers()
    public = {
        "kty": "EC",
        "crv": "P-256",
        "x": _encoded(point.x.to_bytes(32)),
        "y": _encoded(point.y.to_bytes(32)),
    }
    header = {"typ": "dpop+jwt", "alg": "ES256", "jwk": public}
    claims = {"jti": str(uuid.uuid4()), "htm": "POST", "htu": url, "iat": int(time.time())}
    signed = ".".join(_encoded(json.dumps(part).encode()) for part in (header, claims))
    r, s = utils.decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
    return f"{signed}.{_encoded(r.to_bytes(32) + s.to_bytes(32))}"


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
