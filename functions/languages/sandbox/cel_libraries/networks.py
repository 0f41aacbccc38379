"""ip('10.0.0.1') and cidr('10.0.0.0/8')."""

import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from functions.errors import EngineError
from functions.languages.sandbox.cel_libraries.declaring import (
    BOOL,
    INT,
    STRING,
    TYPED,
    Overload,
    Typed,
    accepts,
    expect,
    is_a,
    typed,
)

Address = IPv4Address | IPv6Address


def _parse_ip(text: str) -> Typed:
    try:
        address = ip_address(text)
    except ValueError:
        raise EngineError("not an IP address; expected one such as 10.0.0.1 or 2001:db8::1") from None
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise EngineError("an IPv6 address with a zone, or one that maps an IPv4 address, is not allowed")
    return typed("ip", text=str(address))


def _parse_cidr(text: str) -> Typed:
    start, _, length = text.rpartition("/")
    if not start or not re.fullmatch("0|[1-9][0-9]{0,2}", length) or int(length) > _address(start).max_prefixlen:
        raise EngineError("not a CIDR; expected an address and a prefix length, such as 10.0.0.0/8")
    return typed("cidr", text=f"{_address(start)}/{length}")


def _address(value: Typed | str) -> Address:
    return ip_address((_parse_ip(value) if isinstance(value, str) else expect("ip", value))["text"])


def _network(value: Typed | str) -> IPv4Network | IPv6Network:
    return ip_network((_parse_cidr(value) if isinstance(value, str) else expect("cidr", value))["text"], strict=False)


def _contains_cidr(outer: Typed, inner: Typed | str) -> bool:
    wide, narrow = _network(outer), _network(inner)
    return narrow.network_address in wide and wide.prefixlen <= narrow.prefixlen


def _is_link_local_multicast(address: Address) -> bool:
    first, second, third = address.packed[:3]
    return (first, second, third) == (224, 0, 0) if address.version == 4 else (first, second & 15) == (255, 2)


def _is_global_unicast(address: Address) -> bool:
    """As in Go, a private address counts."""
    special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not special and str(address) != "255.255.255.255"


def _as_string(value: Typed) -> str:
    if not (is_a("ip", value) or is_a("cidr", value)):
        raise EngineError("No matching overloads found : string(map)")
    return str(value["text"])


def _test(name: str, test: Callable[[Address], bool]) -> Overload:
    return Overload(name, [TYPED], BOOL, lambda value: test(_address(value)))


OVERLOADS = [
    Overload("ip", [STRING], TYPED, _parse_ip),
    Overload("isIP", [STRING], BOOL, accepts(_parse_ip)),
    Overload("ip.isCanonical", [STRING], BOOL, lambda text: str(_address(text)) == text),
    Overload(".family", [TYPED], INT, lambda value: _address(value).version),
    _test(".isUnspecified", lambda address: address.is_unspecified),
    _test(".isLoopback", lambda address: address.is_loopback),
    _test(".isLinkLocalUnicast", lambda address: address.is_link_local),
    _test(".isLinkLocalMulticast", _is_link_local_multicast),
    _test(".isGlobalUnicast", _is_global_unicast),
    Overload("cidr", [STRING], TYPED, _parse_cidr),
    Overload("isCIDR", [STRING], BOOL, accepts(_parse_cidr)),
    *(
        Overload(".containsIP", [TYPED, other], BOOL, lambda outer, inner: _address(inner) in _network(outer))
        for other in (TYPED, STRING)
    ),
    *(Overload(".containsCIDR", [TYPED, other], BOOL, _contains_cidr) for other in (TYPED, STRING)),
    Overload(".ip", [TYPED], TYPED, lambda value: _parse_ip(expect("cidr", value)["text"].partition("/")[0])),
    Overload(".masked", [TYPED], TYPED, lambda value: typed("cidr", text=str(_network(value)))),
    Overload(".prefixLength", [TYPED], INT, lambda value: _network(value).prefixlen),
    Overload("string", [TYPED], STRING, _as_string),
]
