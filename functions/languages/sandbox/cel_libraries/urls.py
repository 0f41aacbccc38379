"""url('https://example.com/'). Python's own parser accepts much that Go's refuses, and lowers a host's case."""

import re
from ipaddress import IPv6Address
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes

from cel_expr_python import cel

from functions.errors import EngineError
from functions.languages.sandbox.cel_libraries.declaring import (
    BOOL,
    STRING,
    TYPED,
    Overload,
    Typed,
    accepts,
    expect,
    typed,
)

_SCHEME = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*):)?(.*)", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_USER = re.compile(r"[\w.~!$&'()*+,;=:%@-]*", re.ASCII)
_HOST = re.compile(r"""(?:[\w.~!$&'()*+,;=:\[\]<>"-]|[^\x00-\x7f]|%25|%[89A-Fa-f][0-9A-Fa-f])*""", re.ASCII)
_ESCAPED_PATH = re.compile(r"[\w.~!$&'()*+,;=:@\[\]%/-]*", re.ASCII)
_PORT = re.compile(r":([0-9]*)$")


def _refuse(reason: str) -> EngineError:
    return EngineError(f"not a URL: {reason}")


def _parse(text: str) -> Typed:
    _split(text, as_request=True)
    before, _, fragment = text.partition("#")
    return {**_split(before, as_request=False), "fragment": unquote(_well_escaped(fragment))}


def _split(text: str, *, as_request: bool = True) -> Typed:
    """In a request's URL, # is a plain character, and a leading // starts a path."""
    if _CONTROL.search(text):
        raise _refuse("it holds a control character")
    scheme, rest = next(_SCHEME.finditer(text)).groups("")
    path, mark, query = rest.partition("?")
    user = host = opaque = ""
    if not path.startswith("/") and text != "*":
        if not scheme:
            raise _refuse("expected a scheme, such as https://, or an absolute path")
        opaque, path = path, ""
    elif path.startswith("//") and (scheme or not (as_request or path.startswith("///"))):
        authority, slash, rest = path[2:].partition("/")
        user, _, host = authority.rpartition("@")
        path = slash + rest
        if not _USER.fullmatch(_well_escaped(user)):
            raise _refuse("its user or password holds a character that must be escaped")
        _check_host(host)
    if not _ESCAPED_PATH.fullmatch(_well_escaped(path)):
        path = quote(unquote_to_bytes(path), safe="$&+,/:;=@")
    return typed(
        "url", scheme=scheme.lower(), opaque=opaque, user=user, host=unquote(host), path=path, query=mark + query
    )


def _well_escaped(text: str) -> str:
    if _BAD_ESCAPE.search(text):
        raise _refuse("a % is not followed by two hexadecimal digits")
    return text


def _check_host(host: str) -> None:
    if not _HOST.fullmatch(host):
        raise _refuse("its host holds a character that is not allowed")
    if host.startswith("["):
        name = _PORT.sub("", host)
        try:
            IPv6Address(unquote(name[1:-1]) if name.endswith("]") else "")
        except ValueError:
            raise _refuse("expected an IPv6 address in brackets, and at most a port after it") from None
    elif ":" in host and not _PORT.search(host):
        raise _refuse("its port is not a number")


def _hostname(url: Typed) -> str:
    name = _PORT.sub("", expect("url", url)["host"])
    return name[1:-1] if name.startswith("[") else name


def _port(url: Typed) -> str:
    found = _PORT.search(expect("url", url)["host"])
    return found[1] if found else ""


def _query(url: Typed) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in expect("url", url)["query"][1:].split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            if "%00" in pair:
                raise EngineError("the query holds a NUL character, where CEL would silently cut it short")
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values


is_url = accepts(_split)

OVERLOADS = [
    Overload("url", [STRING], TYPED, _parse),
    Overload("isURL", [STRING], BOOL, is_url),
    Overload(".getScheme", [TYPED], STRING, lambda url: expect("url", url)["scheme"]),
    Overload(".getHost", [TYPED], STRING, lambda url: expect("url", url)["host"]),
    Overload(".getHostname", [TYPED], STRING, _hostname),
    Overload(".getPort", [TYPED], STRING, _port),
    Overload(".getEscapedPath", [TYPED], STRING, lambda url: expect("url", url)["path"]),
    Overload(".getQuery", [TYPED], cel.Type.Map(STRING, cel.Type.List(STRING)), _query),
]
