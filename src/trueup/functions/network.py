"""Functions on IP address prefixes."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from trueup.functions.declare import Family, Refusal, whole_argument
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.numbers import Number, whole
from trueup.values.quoting import quoted
from trueup.values.types import BOOL, NUMBER, STRING, list_type

family = Family()

_LEADING_ZEROS = re.compile(r"(?<![0-9a-fA-F])0+(?=[0-9a-fA-F])")
_IPV4_MAPPED = 0xFFFF


class _Prefix(NamedTuple):
    first: int
    length: int
    bits: int
    """32 for IPv4 and 128 for IPv6."""

    @property
    def size(self) -> int:
        return 1 << self.bits - self.length

    @property
    def is_mapped(self) -> bool:
        """Whether this is an IPv4 address in IPv6 form, which the peers write as IPv4."""
        return self.first >> 32 == _IPV4_MAPPED

    def address(self, offset: int = 0) -> str:
        n = self.first + offset
        return str(
            IPv4Address(n & 0xFFFFFFFF) if self.bits == 32 or n >> 32 == _IPV4_MAPPED else IPv6Address(n)
        )

    def __str__(self) -> str:
        return f"{self.address()}/{max(self.length - 96, 0) if self.is_mapped else self.length}"


def _parse(text: str, position: int = 0, bare_address: bool = False) -> _Prefix:
    """Host bits are dropped. Leading zeros are allowed, and don't mean octal."""
    address, slash, length = _LEADING_ZEROS.sub("", text).partition("/")
    try:
        parsed = IPv6Address(address) if ":" in address else IPv4Address(address)
    except ValueError:
        raise Refusal("invalid CIDR address", position, quoted(text)) from None
    bits = parsed.max_prefixlen
    if bare_address and not slash:
        length = str(bits)
    if "%" in address or not re.fullmatch("[0-9]{1,3}", length) or int(length) > bits:
        raise Refusal("invalid CIDR address", position, quoted(text))
    host_bits = bits - int(length)
    return _Prefix(int(parsed) >> host_bits << host_bits, int(length), bits)


def _any_whole(n: Number, position: int) -> int:
    exact = whole(n)
    if exact is None:
        raise FunctionError("a whole number is required", position)
    return exact


@family.plain(STRING, prefix=STRING, hostnum=NUMBER)
def cidrhost(text: str, host: Number) -> str:
    prefix, offset = _parse(text), _any_whole(host, 1)
    if not -prefix.size <= offset < prefix.size:
        raise Refusal("the prefix has no host with this number", 1, f"{prefix} has {prefix.size} addresses")
    return prefix.address(offset % prefix.size)


@family.plain(STRING, prefix=STRING)
def cidrnetmask(text: str) -> str:
    prefix = _parse(text)
    if prefix.bits != 32:
        raise FunctionError("IPv6 addresses cannot have a netmask", 0)
    return str(IPv4Address(2**32 - prefix.size))


def _extended(prefix: _Prefix, extra: int, position: int) -> _Prefix:
    if not 0 <= prefix.length + extra <= prefix.bits:
        raise Refusal(
            "insufficient address space", position, f"cannot extend a prefix of {prefix.length} by {extra}"
        )
    return prefix._replace(length=prefix.length + extra)


@family.plain(STRING, prefix=STRING, newbits=NUMBER, netnum=NUMBER)
def cidrsubnet(text: str, new_bits: Number, net_number: Number) -> str:
    extra, index = whole_argument(new_bits, 1), _any_whole(net_number, 2)
    subnet = _extended(_parse(text), extra, 1)
    if not 0 <= index < 2 ** (extra if extra >= 0 else subnet.length):
        raise Refusal("there is no subnet with this number", 2, f"{extra} new bits cannot hold {index}")
    return str(subnet._replace(first=subnet.first | index * subnet.size))


@family.plain(list_type(STRING), prefix=STRING, newbits=NUMBER)
def cidrsubnets(text: str, *new_bits: Number) -> list[str]:
    prefix = _parse(text)
    subnets, free = [], prefix.first
    for position, given in enumerate(new_bits, 1):
        extra = whole_argument(given, position)
        if extra < 1:
            raise FunctionError("must extend the prefix by at least one bit", position)
        subnet = _extended(prefix, extra, position)
        first = free + -free % subnet.size
        # The peers take a subnet at address zero for one that has wrapped around.
        if not 0 < first < prefix.first + prefix.size:
            raise FunctionError("not enough remaining address space for a subnet of this size", position)
        subnets.append(str(subnet._replace(first=first)))
        free = first + subnet.size
    return subnets


def _unmapped(prefix: _Prefix) -> _Prefix:
    return _Prefix(prefix.first & 0xFFFFFFFF, prefix.length - 96, 32) if prefix.is_mapped else prefix


@family.plain(BOOL, containing_prefix=STRING, contained_ip_or_prefix=STRING)
def cidrcontains(container: str, contained: str) -> bool:
    outer, inner = _unmapped(_parse(container)), _unmapped(_parse(contained, 1, bare_address=True))
    if outer.bits != inner.bits:
        raise FunctionError("address family mismatch: one is IPv4 and the other IPv6")
    return outer.first <= inner.first and inner.first + inner.size <= outer.first + outer.size
