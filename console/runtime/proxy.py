"""Running behind a proxy: believing its forwarded headers and nobody else's, and telling clients apart."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase


class TrustedProxyMiddleware:
    """Gives the request its client's address and scheme, if it came through one of HEDGEROW_TRUSTED_PROXIES."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        sender = _parse(meta.get("REMOTE_ADDR", ""))
        if _is_trusted(sender):
            if meta.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip().lower() == "https":
                meta["wsgi.url_scheme"] = "https"
            # Each proxy appends its client's address. Entries left of the last untrusted address can be forged.
            hops = meta.get("HTTP_X_FORWARDED_FOR", "").split(",")
            while hops and _is_trusted(sender):
                sender = _parse(hops.pop())
                if sender:
                    meta["REMOTE_ADDR"] = str(sender)
        return self.get_response(request)


def client_of(request: HttpRequest) -> str:
    """The address that attempts are counted by. One IPv6 subscriber has a whole /64 to choose from."""
    address = _parse(request.META.get("REMOTE_ADDR", ""))
    return str(IPv6Network((int(address), 64), strict=False) if isinstance(address, IPv6Address) else address)


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _is_trusted(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.HEDGEROW_TRUSTED_PROXIES)
