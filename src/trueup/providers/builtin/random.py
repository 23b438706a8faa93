"""Stands in for the hashicorp/random plugin."""

import os
import re
import time
from base64 import b64encode, urlsafe_b64encode
from random import SystemRandom
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, Self

from trueup.functions.encoding import decode_base64
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers import sdk
from trueup.providers.builtin.checks import at_least_one, id_number, invalid_id
from trueup.providers.builtin.identifiers import uuid_text
from trueup.providers.builtin.seeded import SeededRandom
from trueup.providers.builtin.triggers import triggers_differ
from trueup.providers.sdk.kinds import Configurable
from trueup.values.numbers import number_text

_SECURE = SystemRandom()
_SPECIAL = "!@#$%&*()-_=+[]{}<>:?"
_BCRYPT_COST, _BCRYPT_BYTES = 10, 72
_KEEPERS = "A change to these makes a new value."
_SEED = "With a seed, the same arguments always give the same result."


class Random(sdk.Provider):
    pass


class _Kept(sdk.Resource[Random]):
    keepers: dict[str, str] | None = sdk.argument(_KEEPERS)

    def plan(self, prior: Self | None, config: Self) -> None:
        if prior and triggers_differ(prior.value_of("keepers"), self.value_of("keepers")):
            self.require_replace("keepers")

    async def update(self, prior: Self) -> None:
        """Changes that need no new value are only recorded."""


def _generator(seed: str | None) -> SeededRandom | SystemRandom:
    return SeededRandom(seed) if seed else _SECURE


@Random.register("random_integer")
class Integer(_Kept):
    """A whole number in a range."""

    min: int = sdk.argument("The least possible result.", replace=True)
    max: int = sdk.argument("The greatest possible result.", replace=True)
    seed: str | None = sdk.argument(_SEED, replace=True)
    result: int = sdk.computed("The number.", stable=True)
    id: str = sdk.computed("The number, as a string.", stable=True)

    async def create(self) -> None:
        if self.max < self.min:
            raise sdk.Error("Create Random Integer Error", "min must not be greater than max.")
        if self.max - self.min >= 2**63 - 1:
            raise sdk.Error("Create Random Integer Error", "min and max must be less than 2^63 - 1 apart.")
        self.result = self.min + _generator(self.seed).randrange(self.max - self.min + 1)
        self.id = str(self.result)

    async def import_(self, id: str) -> None:
        form, parts = "RESULT,MIN,MAX or RESULT,MIN,MAX,SEED", id.split(",")
        if len(parts) not in (3, 4):
            raise invalid_id(form)
        self.result, self.min, self.max = (id_number(part, form) for part in parts[:3])
        self.id, self.seed = parts[0], parts[3] if len(parts) == 4 else None


@Random.register("random_shuffle")
class Shuffle(_Kept):
    """A list in random order."""

    input: list[str] = sdk.argument("The strings to shuffle.", replace=True)
    result_count: int | None = sdk.argument("How many to take, if not each once.", replace=True)
    seed: str | None = sdk.argument(_SEED, replace=True)
    result: list[str] = sdk.computed("The shuffled strings.", stable=True)
    id: str = sdk.computed('Always "-".', stable=True)

    async def create(self) -> None:
        count = len(self.input) if self.result_count is None else self.result_count
        if count < 0 and self.input:
            raise sdk.Error(
                "Invalid Attribute Value", "result_count can't be negative.", attribute="result_count"
            )
        generator = _generator(self.seed)
        result: list[str] = []
        while self.input and len(result) < count:
            shuffled = list(self.input)
            for at in range(len(shuffled)):
                other = generator.randrange(at + 1)
                shuffled[at], shuffled[other] = shuffled[other], shuffled[at]
            result += shuffled
        self.result, self.id = result[:count], "-"


@Random.register("random_pet")
class Pet(_Kept):
    """A name that is easy to say, such as "caring-oriole"."""

    length: int = sdk.argument("The number of words.", default=2, replace=True)
    prefix: str | None = sdk.argument("A word to put first.", replace=True)
    separator: str = sdk.argument("What goes between the words.", default="-", replace=True)
    id: str = sdk.computed("The name.", stable=True)

    async def create(self) -> None:
        from petname import generate

        name = generate(self.length, self.separator, letters=100).lower()
        self.id = f"{self.prefix}{self.separator}{name}" if self.prefix else name


@Random.register("random_id")
class Id(_Kept):
    """Random bytes, in several encodings, for unique names."""

    byte_length: int = sdk.argument("The number of bytes.", replace=True)
    prefix: str | None = sdk.argument("Text to put before each encoding but `id`.", replace=True)
    b64_std: str = sdk.computed("The bytes in base64.", stable=True)
    b64_url: str = sdk.computed("The bytes in unpadded, URL-safe base64.", stable=True)
    dec: str = sdk.computed("The bytes as a decimal number.", stable=True)
    hex: str = sdk.computed("The bytes in hexadecimal.", stable=True)
    id: str = sdk.computed("Like `b64_url`, without the prefix.", stable=True)

    async def create(self) -> None:
        raw = os.urandom(self.byte_length)
        self._encode(raw, urlsafe_b64encode(raw).decode().rstrip("="))

    async def import_(self, id: str) -> None:
        prefix, _, encoded = id.rpartition(",")
        if not re.fullmatch(r"[\w-]*", encoded, re.ASCII) or len(encoded) % 4 == 1:
            raise invalid_id("B64_URL or PREFIX,B64_URL")
        raw = decode_base64(encoded.replace("-", "+").replace("_", "/") + "=" * (-len(encoded) % 4))
        self.prefix, self.byte_length = prefix or None, len(raw)
        self._encode(raw, encoded)

    def _encode(self, raw: bytes, id: str) -> None:
        prefix = self.prefix or ""
        self.id, self.b64_url, self.b64_std = id, prefix + id, prefix + b64encode(raw).decode()
        self.hex, self.dec = prefix + raw.hex(), prefix + number_text(int.from_bytes(raw))


class _Bytes(sdk.Object):
    length: int = sdk.argument("The number of bytes.", replace=True, check=at_least_one)
    base64: str = sdk.computed("The bytes in base64.", stable=True, sensitive=True)
    hex: str = sdk.computed("The bytes in hexadecimal.", stable=True, sensitive=True)

    def _generate(self) -> None:
        raw = os.urandom(self.length)
        self.base64, self.hex = b64encode(raw).decode(), raw.hex()


@Random.register("random_bytes")
class Bytes(_Bytes, sdk.Resource[Random]):
    """Random bytes, for a secret or a key."""

    keepers: dict[str, str] | None = sdk.argument(_KEEPERS, replace=True)

    async def create(self) -> None:
        self._generate()

    async def import_(self, id: str) -> None:
        try:
            raw = decode_base64(id)
        except FunctionError:
            raise invalid_id("the bytes in base64") from None
        self.length, self.base64, self.hex = len(raw), id, raw.hex()


@Random.register("random_bytes")
class EphemeralBytes(_Bytes, sdk.Ephemeral[Random]):
    """Random bytes that are never stored."""

    async def open(self) -> None:
        self._generate()


@Random.register("random_uuid")
class Uuid(_Kept):
    """Sixteen random bytes in the layout of a UUID."""

    result: str = sdk.computed("The UUID.", stable=True)
    id: str = sdk.computed("The same as `result`.", stable=True)

    async def create(self) -> None:
        self.id = self.result = uuid_text(self._raw())

    async def import_(self, id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", self._canonical(id.lower())):
            raise invalid_id("a UUID such as aabbccdd-eeff-0011-2233-445566778899")
        self.id = self.result = self._canonical(id.lower())

    def _raw(self) -> bytes:
        return os.urandom(16)

    def _canonical(self, text: str) -> str:
        return text


@Random.register("random_uuid4")
class Uuid4(Uuid):
    """A version 4 UUID."""

    def _raw(self) -> bytes:
        return _versioned(os.urandom(16), 4)

    def _canonical(self, text: str) -> str:
        if re.fullmatch(r"[0-9a-f]{32}", text):
            return uuid_text(bytes.fromhex(text))
        return text[1:-1] if len(text) == 38 else text.removeprefix("urn:uuid:")


@Random.register("random_uuid7")
class Uuid7(Uuid4):
    """A version 7 UUID, which sorts by the time of its creation."""

    def _raw(self) -> bytes:
        return _versioned((time.time_ns() // 10**6).to_bytes(6) + os.urandom(10), 7)


def _versioned(raw: bytes, version: int) -> bytes:
    return raw[:6] + bytes([raw[6] & 0x0F | version << 4, raw[7], raw[8] & 0x3F | 0x80]) + raw[9:]


class _Characters(Configurable):
    length: int = sdk.argument("The number of characters.", replace=True, check=at_least_one)
    upper: bool = sdk.argument("Whether to use capital letters.", default=True, replace=True)
    lower: bool = sdk.argument("Whether to use small letters.", default=True, replace=True)
    numeric: bool = sdk.argument("Whether to use digits.", default=True, replace=True)
    special: bool = sdk.argument("Whether to use punctuation.", default=True, replace=True)
    min_upper: int = sdk.argument("The fewest capital letters.", default=0, replace=True)
    min_lower: int = sdk.argument("The fewest small letters.", default=0, replace=True)
    min_numeric: int = sdk.argument("The fewest digits.", default=0, replace=True)
    min_special: int = sdk.argument("The fewest punctuation marks.", default=0, replace=True)
    override_special: str | None = sdk.argument(f"The punctuation to use, rather than {_SPECIAL}")

    def validate(self) -> None:
        least = sum(
            count or 0 for count in (self.min_upper, self.min_lower, self.min_numeric, self.min_special)
        )
        if self.length < least:
            detail = f"length must be at least the sum of the min_ arguments, which is {least}."
            raise sdk.Error("Invalid Attribute Value", detail, attribute="length")
        self._check_some_kind("numeric")

    def _check_some_kind(self, numeric: str) -> None:
        if all(getattr(self, kind) is False for kind in (numeric, "special", "upper", "lower")):
            detail = f"At least one of upper, lower, special and {numeric} must be true."
            raise sdk.Error("Invalid Attribute Combination", detail, attribute=numeric)

    def _generate(self) -> str:
        kinds = [
            (ascii_uppercase, self.upper, self.min_upper),
            (ascii_lowercase, self.lower, self.min_lower),
            (digits, self.numeric, self.min_numeric),
            (self.override_special or _SPECIAL, self.special, self.min_special),
        ]
        allowed = "".join(characters for characters, used, _ in kinds if used)
        chosen = [_SECURE.choice(characters) for characters, _, least in kinds for _ in range(least)]
        chosen += [_SECURE.choice(allowed) for _ in range(self.length - len(chosen))]
        _SECURE.shuffle(chosen)
        return "".join(chosen)


class _KeptCharacters(_Characters, _Kept):
    number: bool = sdk.argument(
        "The old name of `numeric`.", default=True, replace=True, deprecated="Use numeric instead."
    )

    def validate(self) -> None:
        super().validate()
        self._check_some_kind("number")

    def plan(self, prior: Self | None, config: Self) -> None:
        super().plan(prior, config)
        special = self.value_of("override_special")
        # Old versions of the plugin stored "" for null.
        if (
            prior
            and special.is_known
            and special.data != prior.override_special
            and (special.data is not None or prior.override_special)
        ):
            self.require_replace("override_special")
        number, numeric = config.value_of("number"), config.value_of("numeric")
        if number.is_null != numeric.is_null:
            self.set_value(*(("number", numeric) if number.is_null else ("numeric", number)))
        elif config.number != config.numeric:
            raise sdk.Error(
                "Number and numeric are both configured with different values", "Set only numeric."
            )

    @classmethod
    def upgrade(cls, version: int, attributes: dict[str, Any]) -> None:
        for name, blank in vars(cls()).items():
            if attributes.get(name) is None:
                attributes[name] = blank
        attributes["numeric"] = attributes["number"]
        if attributes["length"] is None:
            attributes["length"] = len((attributes["result"] or "").encode())


@Random.register("random_string", schema_version=2)
class String(_KeptCharacters):
    """Random characters, shown in plans. For a secret, use random_password."""

    result: str = sdk.computed("The string.", stable=True)
    id: str = sdk.computed("The same as `result`.", stable=True)

    async def create(self) -> None:
        self.id = self.result = self._generate()

    async def import_(self, id: str) -> None:
        self.id, self.result, self.length = id, id, len(id.encode())


class _Password(sdk.Object):
    result: str = sdk.computed("The password.", stable=True, sensitive=True)
    bcrypt_hash: str = sdk.computed("A bcrypt hash of its first 72 bytes.", stable=True, sensitive=True)

    def _keep(self, password: str) -> None:
        self.result, self.bcrypt_hash = password, _hashed(password)


def _hashed(password: str, candidate: str | None = None) -> str:
    """The candidate, if it is a hash of this password, or else a new hash."""
    import bcrypt

    secret = password.encode()[:_BCRYPT_BYTES]
    if candidate and bcrypt.checkpw(secret, candidate.encode()):
        return candidate
    return bcrypt.hashpw(secret, bcrypt.gensalt(_BCRYPT_COST, prefix=b"2a")).decode()


@Random.register("random_password", schema_version=3)
class Password(_Password, _KeptCharacters):
    """Random characters, hidden in plans but kept in state."""

    id: str = sdk.computed('Always "none".', stable=True)

    def create(self) -> None:
        self._keep(self._generate())
        self.id = "none"

    def import_(self, id: str) -> None:
        self._keep(id)
        self.id, self.length = "none", len(id.encode())

    @classmethod
    def upgrade(cls, version: int, attributes: dict[str, Any]) -> None:
        super().upgrade(version, attributes)
        # Version 0 had no hash, and some releases with version 2 hashed the wrong string.
        if version != 1:
            attributes["bcrypt_hash"] = _hashed(attributes["result"] or "", attributes["bcrypt_hash"])


@Random.register("random_password")
class EphemeralPassword(_Password, _Characters, sdk.Ephemeral[Random]):
    """A password that is never stored."""

    def open(self) -> None:
        self._keep(self._generate())
